"""Finding which annotation belongs to which image, and reading it."""

from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import SketchEdgesError, advise
from ..images import IMAGE_SUFFIXES, read_labels, stem_of

EDGES_ENDING, REGIONS_ENDING = "_edges", "_regions"


def pair_files(folder_a: str | Path, folder_b: str | Path, ending: str = EDGES_ENDING) -> list[tuple[Path, Path]]:
    """Give each file of one folder its namesake in another, whatever their formats.

    Parameters
    ----------
    folder_a
        A name here may also end in `ending`, as the results of `sketchedges detect` do. Files with no partner are left
        out, with a warning.
    folder_b
        It may hold more files. A single file may stand for either folder, and two files are always a pair.
    ending : str
        Which of the results to take, where the first folder holds several for each image.

    Returns
    -------
    list of (Path, Path)

    Examples
    --------
    >>> for name in ("results/a_edges.tif", "truth/a.png"):
    ...     Path(name).parent.mkdir()
    ...     Path(name).touch()
    >>> [(result.name, truth.name) for result, truth in pair_files("results", "truth")]
    [('a_edges.tif', 'a.png')]
    """
    folder_a, folder_b = Path(folder_a), Path(folder_b)
    if _is_item(folder_a) and _is_item(folder_b):
        return [(folder_a, folder_b)]
    ours, theirs = files_by_stem(folder_a), files_by_stem(folder_b)
    # A folder of results holds other images beside the edge maps, and may hold the inputs too.
    results = {
        stem.removesuffix(ending).removesuffix(".ome"): path for stem, path in ours.items() if stem.endswith(ending)
    }
    if results.keys() & theirs.keys():
        ours = results
    pairs = [(path, theirs[stem]) for stem, path in ours.items() if stem in theirs]
    lone = [path.name for stem, path in ours.items() if stem not in theirs]
    if not pairs:
        raise SketchEdgesError(
            f'Files are paired by name, but "{lone[0]}" and the rest of "{folder_a}" have no namesake in "{folder_b}", '
            f'which holds names like "{next(iter(theirs.values())).name}". Rename them to match.'
        )
    if lone:
        advise(f'Left out {len(lone)} of the files in "{folder_a}", such as "{lone[0]}": no namesake in "{folder_b}".')
    return pairs


def files_by_stem(folder: Path) -> dict[str, Path]:
    """The images and MATLAB files of a folder, in order."""
    if not folder.exists():
        raise SketchEdgesError(f'There is no file or folder called "{folder}".')
    found: dict[str, Path] = {}
    for path in [folder] if _is_item(folder) else sorted(filter(_is_item, folder.iterdir())):
        if (other := found.setdefault(stem_of(path), path)) != path:
            raise SketchEdgesError(
                f'Files are paired by name, but "{folder}" holds both "{other.name}" and "{path.name}". Rename one.'
            )
    if not found:
        inner = sorted(path for path in folder.glob("[!.]*") if path.is_dir())
        advice = f' Name a folder inside it, such as "{inner[0]}".' if inner else ""
        raise SketchEdgesError(f'"{folder}" holds no image or MATLAB file.{advice}')
    return found


def read_annotation(path: str | Path) -> Array | list[Array]:
    """Read strokes, outlines or labels from an image, or each person's boundaries from a BSDS `.mat` file.

    Parameters
    ----------
    path : str or Path
        A JPEG or a lossy WebP is read as black and white, and refused if it holds more than that.

    Returns
    -------
    ndarray, or a list with one for each person

    Examples
    --------
    >>> from napari_sketchedges.io.images import write_image
    >>> write_image("strokes.png", np.array([[0, 1, 2]], np.uint8))
    >>> read_annotation("strokes.png").tolist()
    [[0, 1, 2]]
    """
    if Path(path).suffix.lower() != ".mat":
        return read_labels(path)
    from scipy.io import loadmat

    try:
        return [np.ascontiguousarray(person["Boundaries"][0, 0] > 0) for person in loadmat(path)["groundTruth"].ravel()]
    except Exception as error:  # SciPy raises errors of every kind on damaged files.
        raise SketchEdgesError(
            f'Could not read "{path}" as BSDS truth, which is a cell array "groundTruth" with "Boundaries" for each '
            "person. Save other truth as PNG or TIFF."
        ) from error


def _is_item(path: Path) -> bool:
    return not path.name.startswith(".") and path.suffix.lower() in (*IMAGE_SUFFIXES, ".mat") and path.exists()
