"""The mask of each image in a batch: one for all, or a folder of them paired by name."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ..analysis.drawings import AreaMask
from ..core.arrays import ImageLike
from ..core.errors import SketchEdgesError
from ..core.image.planes import as_array
from ..core.tiling import tiles, whole
from ..io.formats import is_zarr
from ..io.images import find_images, read_image, read_labels, stem_of

MASK_ENDING = "_mask"


@dataclass(frozen=True)
class BatchMask:
    """A mask, and a digest of which pixels it keeps. However it was stored, the same pixels give the same digest."""

    area: AreaMask

    @classmethod
    def of(cls, mask: ImageLike | Path, invert: bool) -> Self:
        if isinstance(mask, Path):
            mask = _read(mask)
        mask = mask if isinstance(mask, AreaMask) else as_array(mask, "A mask")
        area = AreaMask.of(mask, tuple(mask.shape))
        return cls(replace(area, keep=area.keep != invert, shapes=None) if invert else area)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(str(self.area.shape).encode())
        for window in tiles(whole(self.area.shape), (4096, 4096)):
            digest.update(np.packbits(self.area[window]).data)
        return digest.hexdigest()


@dataclass(frozen=True)
class MaskFolder:
    """Masks that are named like their images, with or without `_mask`."""

    folder: Path
    files: Sequence[Path]
    invert: bool

    def find(self, stems: Sequence[str]) -> BatchMask:
        """Read the mask that has the first of these names. An image with none is refused, not analysed whole."""
        for stem in (stem + ending for stem in stems for ending in (MASK_ENDING, "")):
            found = [path for path in self.files if stem_of(path) == stem]
            if len(found) > 1:
                raise SketchEdgesError(f'Both "{found[0]}" and "{found[1]}" could be its mask. Rename one.')
            if found:
                return BatchMask.of(found[0], self.invert)
        raise SketchEdgesError(
            f'Each image needs a mask, but "{self.folder}" holds none called "{stems[0]}" or "{stems[0]}{MASK_ENDING}".'
        )


def open_masks(mask: ImageLike | str | Path, invert: bool) -> BatchMask | MaskFolder:
    if not isinstance(mask, str | Path):
        return BatchMask.of(mask, invert)
    path = Path(mask).expanduser().absolute()
    if path.is_dir() and not is_zarr(path):
        return MaskFolder(path, find_images([path]), invert)
    return BatchMask.of(path, invert)


def _read(path: Path) -> ImageLike:
    """A large mask stays on disk. In one that a drawing program saved as colour, black and transparent are 0."""
    file = read_image(path, guess=True)
    if file.channel_axis is None:
        return file.data
    planes = file.planes()
    if (indices := read_labels(path)).shape == planes.shape:
        return indices
    marked = indices.take(planes.channels, file.channel_axis).any(file.channel_axis)
    return marked if planes.alpha is None else marked & (indices.take(planes.alpha, file.channel_axis) > 0)
