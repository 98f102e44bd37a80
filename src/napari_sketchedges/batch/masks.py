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
from ..io.images import find_images, stem_of
from ..io.images.masks import read_mask
from .sources import Source

MASK_ENDING = "_mask"


@dataclass(frozen=True)
class BatchMask:
    """A mask, and a digest of which pixels it keeps. However it was stored, the same pixels give the same digest."""

    area: AreaMask

    @classmethod
    def of(cls, mask: ImageLike | Path, invert: bool) -> Self:
        if isinstance(mask, Path):
            mask = read_mask(mask)
        mask = mask if isinstance(mask, AreaMask) else as_array(mask, "A mask")
        area = AreaMask.of(mask, tuple(mask.shape))
        return cls(replace(area, keep=area.keep != invert, shapes=None) if invert else area)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(str(self.area.shape).encode())
        for window in tiles(whole(self.area.shape), (4096, 4096)):
            digest.update(np.packbits(self.area[window]).data)
        return digest.hexdigest()


class MaskFolder:
    """Masks that are named like their images, with or without `_mask`."""

    def __init__(self, folder: Path, invert: bool) -> None:
        self.folder, self._invert = folder, invert
        self.by_stem: dict[str, list[Path]] = {}
        for path in find_images([folder]):
            self.by_stem.setdefault(stem_of(path), []).append(path)

    def find(self, source: Source, stem: str) -> BatchMask:
        """Read an image's mask, or else that of its whole file. An image with none is refused, not analysed whole."""
        stems = [stem.removesuffix(".ome"), *[stem_of(source.path)] * bool(source.series)]
        for name in (stem + ending for stem in stems for ending in (MASK_ENDING, "")):
            found = [path for path in self.by_stem.get(name, ()) if not path.samefile(source.path)]
            if len(found) > 1:
                raise SketchEdgesError(f'Both "{found[0]}" and "{found[1]}" could be its mask. Rename one.')
            if found:
                return BatchMask.of(found[0], self._invert)
        raise SketchEdgesError(
            f'Each image needs a mask, but "{self.folder}" holds none called "{stems[0]}" or "{stems[0]}{MASK_ENDING}".'
        )


def open_masks(
    mask: ImageLike | str | Path | None, invert: bool, images: Sequence[Path]
) -> tuple[BatchMask | MaskFolder | None, list[Path]]:
    """Return the masks, and their files. In a folder that also holds the `images`, those end in `_mask`."""
    if not isinstance(mask, str | Path):
        return None if mask is None else BatchMask.of(mask, invert), []
    path = Path(mask).expanduser().absolute()
    if not path.exists():
        raise SketchEdgesError(f'There is no mask or folder of masks called "{mask}".')
    if not path.is_dir() or is_zarr(path):
        return BatchMask.of(path, invert), [path]
    masks = MaskFolder(path, invert)
    files = [file for files in masks.by_stem.values() for file in files]
    is_shared = all(map(path.samefile, {image.absolute().parent for image in images}))
    return masks, [file for file in files if not is_shared or stem_of(file).endswith(MASK_ENDING)]
