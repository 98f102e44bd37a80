"""Scoring labelled objects, such as cells, against the true ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage as ndi

from ..annotations import Annotation
from ..core.arrays import Array, ImageLike, Mask
from ..core.errors import SketchEdgesError
from ..core.image.measuring import measured_axes
from ..core.image.planes import as_array
from ..core.progress import Progress, silent, track
from ..core.settings.evaluation import EvaluateSettings
from .cases import lined_up

SMALLEST = 30
"""In pixels. Where only the true objects' pixels are scored, slivers smaller than this are not counted."""
WHITES = (1, 255, 65535)
"""Labels that hold only one of these beside 0 are a black and white mask."""


@dataclass(frozen=True, eq=False)
class ObjectScores:
    """How well objects were found. Every figure is pooled over the images.

    Attributes
    ----------
    iou : float
        Two objects match if their intersection over their union is above this.
    counts : (images, 8) float array
        For each image: the matched, true and found objects; the splits and the merges; and the pairs of pixels that
        share an object in both, in the truth, and in what was found.
    """

    iou: float
    counts: Array

    def __repr__(self) -> str:
        return f"ObjectScores({self})"

    def __str__(self) -> str:
        return (
            f"F1 {self.f1:.3f} at IoU {self.iou:g}  ({self.matched} matched of {self.true} true and {self.found} found)"
            f"  splits {self.splits}  merges {self.merges}  adapted Rand error {self.rand_error:.3f}"
        )

    @property
    def matched(self) -> int:
        return self._total(0)

    @property
    def true(self) -> int:
        return self._total(1)

    @property
    def found(self) -> int:
        return self._total(2)

    @property
    def splits(self) -> int:
        """The joins that would mend them: a true object that holds most of n found ones counts n − 1."""
        return self._total(3)

    @property
    def merges(self) -> int:
        """The cuts that would mend them: a found object that holds most of n true ones counts n − 1."""
        return self._total(4)

    @property
    def precision(self) -> float:
        return self.matched / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.matched / max(self.true, 1)

    @property
    def f1(self) -> float:
        """It is 1 for an image with no objects, where none were found."""
        return 2 * self.matched / (self.true + self.found) if self.true + self.found else 1.0

    @property
    def rand_error(self) -> float:
        """The adapted Rand error, over the pixels of the true objects: 0 is perfect."""
        both, true, found = self.counts[:, 5:].sum(axis=0)
        return float(1 - 2 * both / (true + found)) if true + found else 0.0

    @property
    def per_image(self) -> list["ObjectScores"]:
        return [ObjectScores(self.iou, row[np.newaxis]) for row in self.counts]

    def _total(self, column: int) -> int:
        return int(self.counts[:, column].sum())


def evaluate_objects(
    labels: Sequence[ImageLike] | ImageLike,
    truths: Sequence[ImageLike] | ImageLike,
    kind: str = "regions",
    *,
    complete: bool = True,
    settings: EvaluateSettings | None = None,
    masks: Sequence[ImageLike | None] | ImageLike | None = None,
    volume: bool = False,
    progress: Progress = silent,
) -> ObjectScores:
    """Score labelled objects against the true ones.

    Parameters
    ----------
    labels : list of arrays, or one array
        The objects that were found, as from `segment`. 0 is background. Each plane of a stack counts as an image.
    truths : list of arrays, or one array
        For each, the truth in its shape. As in training, a plane of a stack with no paint is left out.
    kind : {"regions", "outlines"}
        The truth has a label for each object, or it is the walls between them, thin or thick. Each area of at least 30
        pixels between the walls is then an object, and the walls' own pixels are not scored. In a black and white
        mask of regions, true or found, each connected piece is an object.
    complete : bool
        For regions: 0 is background, so what is found there is false. Otherwise 0 is unlabelled, and is not scored.
    settings : EvaluateSettings, optional
        Its `iou` says when two objects match.
    masks : list of arrays, or one array, optional
        For each, the area to score.
    volume : bool
        The last three axes are a volume, with objects in 3D.
    progress : callable, optional
        Called with the share done and the name of the step. It may raise `Cancelled`.

    Returns
    -------
    ObjectScores
        F1, splits, merges and the adapted Rand error.

    References
    ----------
    .. [1] Caicedo et al., "Nucleus segmentation across imaging experiments: the 2018 Data Science Bowl", Nature
           Methods 2019.
    .. [2] Arganda-Carreras et al., "Crowdsourcing the creation of image segmentation algorithms for connectomics",
           Frontiers in Neuroanatomy 2015.

    Examples
    --------
    Two of three objects were taken for one:

    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> truth = np.repeat([[1, 2, 3]], 10, axis=1)
    >>> scores = se.evaluate_objects(np.minimum(truth, 2), truth)
    >>> scores.f1, scores.splits, scores.merges
    (0.4, 0, 1)
    """
    if kind not in ("regions", "outlines"):
        raise SketchEdgesError(f'Objects are scored against "regions" or "outlines", not {kind!r}.')
    iou, has_background = EvaluateSettings.or_default(settings).iou, complete and kind == "regions"
    is_list = isinstance(labels, list | tuple)
    images = lined_up(labels, truths, masks, "label image") if is_list else [(labels, truths, masks)]
    counts = [
        _count(truth, found, iou, has_background)
        for image in track(images, len(images), progress, "Scoring objects")
        for truth, found in _scored_pixels(*image, kind, has_background, volume)
    ]
    scores = ObjectScores(iou, np.array(counts, float).reshape(-1, 8))
    if not scores.true:
        raise SketchEdgesError(
            "Scoring needs true objects, but the truth has none in the scored area. Paint some, or choose another."
        )
    return scores


def _scored_pixels(
    labels: ImageLike, truth: Any, mask: ImageLike | None, kind: str, has_background: bool, volume: bool
) -> Iterator[tuple[Array, Array]]:
    """For each plane or volume, the true and the found labels of the pixels that are scored."""
    shape = as_array(labels, "Labels").shape
    ours, theirs = (Annotation.of(each, "regions", shape) for each in (labels, truth))
    if mask is not None and (mask := as_array(mask, "A mask")).shape != shape:
        raise SketchEdgesError(f"A mask must have the shape of its labels, {shape}, but it has {mask.shape}.")
    axes = measured_axes(shape, volume)
    for index in np.ndindex(shape[:-axes]):
        true, found = theirs.labels(index), _numbered_if_mask(ours.labels(index))
        if index and not true.any():
            continue
        scored = np.ones(true.shape, bool) if mask is None else np.asarray(mask[index]) != 0
        true = _between_walls(scored & (true == 0)) if kind == "outlines" else _numbered_if_mask(true)
        if not has_background:
            scored &= true > 0
        yield true[scored], found[scored]


def _numbered_if_mask(labels: Array) -> Array:
    """Many data sets give their objects as a mask, in which each connected piece is one."""
    is_mask = (top := labels.max()) in WHITES and not ((labels > 0) & (labels < top)).any()
    return ndi.label(labels)[0] if is_mask else labels


def _between_walls(is_open: Mask) -> Array:
    areas = ndi.label(is_open)[0]
    return areas * (np.bincount(areas.ravel()) >= SMALLEST)[areas]


def _count(truth: Array, found: Array, iou: float, has_background: bool) -> list[float]:
    """One row of `ObjectScores.counts`."""
    # Pixels come in long runs with the same two labels, and sorting the runs is far quicker.
    is_start = np.ones(len(truth), bool)
    is_start[1:] = (truth[1:] != truth[:-1]) | (found[1:] != found[:-1])
    lengths = np.diff(np.flatnonzero(is_start), append=len(truth))
    truth, found = _renumbered(truth[is_start]), _renumbered(found[is_start])
    true_sizes, found_sizes = np.bincount(truth, lengths), np.bincount(found, lengths)
    pairs, pair_of_run = np.unique(truth * len(found_sizes) + found, return_inverse=True)
    shared = np.bincount(pair_of_run, lengths)
    rows, columns = np.divmod(pairs, max(len(found_sizes), 1))
    is_counted = found_sizes >= (1 if has_background else SMALLEST)
    are_objects = (rows > 0) & (columns > 0)
    is_match = are_objects & (shared / (true_sizes[rows] + found_sizes[columns] - shared) > iou)
    is_counted[columns[is_match]] = True
    pieces = rows[are_objects & is_counted[columns] & (2 * shared > found_sizes[columns])]
    swallowed = columns[are_objects & (2 * shared > true_sizes[rows])]
    in_objects = shared * (rows > 0)
    return [
        is_match.sum(),
        len(true_sizes[1:]),
        is_counted[1:].sum(),
        len(pieces) - len(np.unique(pieces)),
        len(swallowed) - len(np.unique(swallowed)),
        *(np.sum(n * (n - 1.0)) for n in (in_objects, true_sizes[1:], np.bincount(columns, in_objects))),
    ]


def _renumbered(labels: Array) -> Array:
    """Number the objects from 1 without gaps, since another tool's labels may be huge."""
    return np.searchsorted(np.union1d(labels, np.zeros(1, labels.dtype)), labels)
