"""Running a batch over dask.distributed. The workers read and write the files themselves."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from uuid import uuid4

from distributed import Client, Future, WorkerPlugin, get_worker

from ..core.arrays import Window
from ..core.errors import SketchEdgesError
from ..core.image.intensity import ScaledImage
from ..core.image.planes import is_lazy
from ..core.progress import Progress
from ..core.settings.detection import DetectSettings
from ..core.tiling import tiles, whole
from ..edges.detection.detector import Detector
from ..io.images import MAX_EAGER_BYTES
from .attempts import SMALL_BYTES, Item, Outcome, attempt, failure, step_of
from .job import Job
from .products import Maps, block_shape, detect_block

_LOST = "The connection to the scheduler was lost. Run the same command again to resume."


class JobHolder(WorkerPlugin):
    """Carries the model to each worker once, and to those that join later or replace one that died."""

    def __init__(self, job: Job) -> None:
        self.job = job


def run_on_cluster(job: Job, items: Sequence[Item], address: str, progress: Progress) -> list[Outcome]:
    """Give each small image to one worker, and then spread the blocks of each large one over all."""
    progress(0.0, "Connecting")
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SketchEdgesError(
            f'No dask scheduler answers at "{address}". Give the address that it printed, such as tcp://HOST:8786.'
        ) from error
    name = f"sketchedges-{uuid4().hex}"
    with client:
        try:
            client.register_plugin(JobHolder(job), name=name)
        except Exception as error:  # Whatever unpickling raised over there.
            raise SketchEdgesError(
                f"The cluster could not load the model ({error}). "
                "Install this version of napari-sketchedges for the scheduler and every worker."
            ) from error
        try:
            return _run(client, name, job, items, progress)
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(name)


def _run(client: Client, name: str, job: Job, items: Sequence[Item], progress: Progress) -> list[Outcome]:
    # With files enough for every worker, splitting pays only for those that are too large to load.
    lazy_above = SMALL_BYTES if len(items) < max(2, len(client.nthreads())) else MAX_EAGER_BYTES
    futures = {client.submit(_attempt_file, name, item, lazy_above, pure=False): item for item in items}
    outcomes: list[Outcome] = []
    large = []
    for future in _completed(list(futures), lambda _: progress(len(outcomes) / len(items), "Waiting for the workers")):
        try:
            outcome = future.result()
        except Exception as error:  # As when a file has killed several workers in turn.
            outcome = failure(futures[future], error)
        if outcome.status == "postponed":
            large.append(outcome.item)
        else:
            outcomes.append(outcome)
    for item in large:
        if client.status != "running":
            raise SketchEdgesError(_LOST)
        report = step_of(progress, item, len(outcomes), len(items))
        outcomes.append(attempt(job, item, report, lazy_above=0, fill=partial(_fill, client, name)))
    return outcomes


def _fill(client: Client, name: str, detector: Detector, maps: Maps, progress: Progress) -> None:
    windows = tiles(whole(detector.shape), block_shape(detector))
    futures = client.map(
        partial(_store_block, name, detector.image, detector.settings, maps),
        windows,
        pure=False,
        key=f"block-{uuid4().hex}",
    )
    try:
        for future in _completed(futures, lambda done: progress(done / len(windows), "Detecting")):
            future.result()
    finally:
        for future in futures:
            future.release()


def _completed(futures: Sequence[Future], heartbeat: Callable[[int], None]) -> Iterator[Future]:
    """Yield futures as they end. Unlike `as_completed`, this can be cancelled while none does."""
    ended: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    done = 0
    while done < len(futures):
        heartbeat(done)
        try:
            future = ended.get(timeout=0.2)
        except Empty:
            continue
        if future.cancelled():
            raise SketchEdgesError(_LOST)
        yield future
        future.release()  # Or dask would do the work again if the worker died later.
        done += 1


def _job(name: str) -> Job:
    job: Job = get_worker().plugins[name].job  # type: ignore[attr-defined]
    if not job.folder.is_dir():
        raise SketchEdgesError(f'A worker cannot see "{job.folder}". Use a folder that all machines share.')
    return job


def _attempt_file(name: str, item: Item, lazy_above: int) -> Outcome:
    job = _job(name)
    if job.needs_whole_image:
        return attempt(job, item)
    return attempt(job, item, lazy_above=lazy_above, postpone=lambda file: is_lazy(file.data))


def _store_block(name: str, image: ScaledImage, settings: DetectSettings, maps: Maps, window: Window) -> None:
    job = _job(name)
    blocks = detect_block(Detector.prepare(image, job.model, settings), maps, window)
    for stored, block in zip(maps.values(), blocks, strict=True):
        # After a cancel the store is gone, and writing would bring its folder back.
        if not Path(stored.store.root).is_dir():
            raise SketchEdgesError(f'A worker cannot see "{stored.store.root}". Use a folder that all machines share.')
        stored[window] = block
