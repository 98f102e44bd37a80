"""Getting the network's weights: from Hugging Face or from a folder, and never without checking their hash."""

import errno
import hashlib
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...core.atomic import atomic_path
from ...core.errors import SketchEdgesError
from ...core.progress import Cancelled, Progress, silent

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
BYTES = 88_249_960
SIZE = f"{BYTES / 1e6:.0f} MB"
SECONDS_BETWEEN_REPORTS = 0.1
"""A job that waits for the download reports this often, and each report is a chance to cancel."""

_PACKAGES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors")
_BY_HAND = f'get {FILE} from huggingface.co/{REPOSITORY} and run "sketchedges weights --folder FOLDER"'


def fetch_weights(folder: str | Path | None = None, *, progress: Progress = silent) -> Path:
    """Get the pretrained network that the `deep` model reads, so that it works offline from then on.

    Detection and training do this themselves when they first need it. The file is `model.safetensors` of
    facebook/dinov2-small, has 88 MB, and is kept in Hugging Face's cache, which `HF_HOME` moves.

    Parameters
    ----------
    folder : str or Path, optional
        A folder that holds the file, which is then copied from there. By default it is downloaded, unless a sound
        copy is here already.
    progress : callable, optional
        Called with the share done and the name of the step. It may raise `Cancelled`.

    Returns
    -------
    Path
        The file, whose SHA-256 has been checked.

    References
    ----------
    .. [1] Oquab et al., "DINOv2: Learning Robust Visual Features without Supervision", 2023.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> se.fetch_weights("nowhere")
    Traceback (most recent call last):
    napari_sketchedges.core.errors.SketchEdgesError: The folder "nowhere" has no model.safetensors, ...
    """
    if missing := _missing_packages():
        raise SketchEdgesError(
            f'The pretrained network needs {missing[0]}, so install the "deep" extra of napari-sketchedges.'
        )
    if folder is not None:
        return _copy_from(Path(folder).expanduser())
    copies = _copies()
    if path := next(filter(_is_sound, copies), None):
        return path
    if not _is_sound(path := _download(progress, is_damaged=bool(copies))):
        raise SketchEdgesError(f"The network that was downloaded has been altered, so try again, or {_BY_HAND}.")
    return path


def has_weights() -> bool:
    """Whether the network seems to be on this computer. This asks no server, and reads no file."""
    return not _missing_packages() and bool(_copies())


def _missing_packages() -> list[str]:
    return [name for name in _PACKAGES if not find_spec(name)]


def _copies() -> list[Path]:
    from huggingface_hub import try_to_load_from_cache

    found = _imported_copy(), try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    return [Path(path) for path in found if isinstance(path, str | Path) and Path(path).is_file()]


def _imported_copy() -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "napari-sketchedges", REPOSITORY, FILE)


def _is_sound(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256


def _copy_from(folder: Path) -> Path:
    source, advice = folder / FILE, f"get it from huggingface.co/{REPOSITORY}"
    if not source.is_file():
        raise SketchEdgesError(f'The folder "{folder}" has no {FILE}, so choose another, or {advice}.')
    with atomic_path(_imported_copy()) as scratch:
        if not _is_sound(shutil.copyfile(source, scratch)):
            raise SketchEdgesError(f'"{source}" is cut short, altered or of another network, so {advice}.')
    return _imported_copy()


def _download(progress: Progress, is_damaged: bool) -> Path:
    """On a thread of its own, so that Cancel need not wait for a slow server, and quitting need not either."""
    ended: Future[str] = Future()
    received, is_unwanted = 0, False

    def count(size: int) -> None:
        nonlocal received
        received += size
        if is_unwanted:
            raise Cancelled

    def work() -> None:
        try:
            ended.set_result(_from_hub(count, is_damaged))
        except Exception as error:
            ended.set_exception(error)

    progress(0.0, step := f"Downloading the pretrained network ({SIZE})")
    threading.Thread(target=work, name="sketchedges-download", daemon=True).start()
    try:
        while wait([ended], SECONDS_BETWEEN_REPORTS).not_done:
            progress(min(received / BYTES, 1.0), step)
    finally:
        is_unwanted = True
    if (error := ended.exception()) is None:
        return Path(ended.result())
    if isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
        problem = f"cannot be stored ({error.strerror}), so set HF_HOME to a folder with room for {SIZE}"
    else:
        state, what = "damaged" if is_damaged else "missing", "broke off" if received else "could not be started"
        problem = f"is {state}, and its download {what}, so check the connection and try again, or {_BY_HAND}"
    raise SketchEdgesError(f"The pretrained network {problem}.") from error


def _from_hub(count: Callable[[int], None], again: bool) -> str:
    """`count` hears of each piece's size, and may raise to stop the download."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    class Counter:
        """What the library takes for a progress bar."""

        def __init__(self, **options: Any) -> None:
            self.update = count

        def __enter__(self) -> "Counter":
            return self

        def __exit__(self, *details: object) -> None:
            pass

    # Offline this fails at once, whereas the download would go on trying for 20 seconds.
    get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE, revision=REVISION))
    # Xet reports from threads of its own, where an exception stops nothing. Plain HTTP can be cancelled.
    was_disabled, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        return hf_hub_download(REPOSITORY, FILE, revision=REVISION, force_download=again, tqdm_class=Counter)
    finally:
        constants.HF_HUB_DISABLE_XET = was_disabled
