"""What a batch is asked to do: the same for every file, and sent to each worker once."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis import Analysis
from ..core.errors import SketchEdgesError
from ..core.settings.analysis import AnalysisSettings
from ..core.settings.batch import BatchSettings
from ..core.settings.detection import DetectSettings
from ..core.settings.grouping import ContourFilter, GroupSettings
from ..core.settings.regions import RegionSettings
from ..edges.model import Model
from ..io.images import ImageFile, read_image, stem_of
from .masks import BatchMask, MaskFolder


@dataclass(frozen=True)
class Job:
    folder: Path
    model: Model
    settings: BatchSettings
    detect: DetectSettings
    group: GroupSettings
    contour_filter: ContourFilter
    region: RegionSettings
    channel_axis: int | None
    channels: tuple[int, ...] | None
    spacing: tuple[float, ...] | None
    unit: str
    masks: BatchMask | MaskFolder | None

    def __post_init__(self) -> None:
        if self.spacing is not None and not (
            len(self.spacing) <= 3 and all(0 < size < np.inf for size in self.spacing)
        ):
            raise SketchEdgesError(f"spacing must be one to three sizes above 0, as Z Y X, but it is {self.spacing}.")

    @property
    def needs_whole_image(self) -> bool:
        return self.detect.volume or any(product not in ("edges", "probability") for product, _ in self._endings())

    def outputs(self, stem: str) -> dict[Path, str]:
        """The files to make for one input, and the product that each holds."""
        return {self.folder / f"{stem}_{product}{suffix}": product for product, suffix in self._endings()}

    def read(self, path: Path, lazy_above: int) -> ImageFile:
        return read_image(path, axes=self.settings.axes, channel_axis=self.channel_axis, lazy_above=lazy_above)

    def analyse(self, file: ImageFile) -> Analysis:
        mask = self.masks.find([stem_of(file.path or Path())]) if isinstance(self.masks, MaskFolder) else self.masks
        settings = AnalysisSettings(
            detect=self.detect, group=self.group, contour_filter=self.contour_filter, region=self.region
        )
        return Analysis(
            file,
            self.model,
            settings=settings,
            spacing=self.spacing,
            unit=self.unit,
            mask=mask and mask.area,
            channels=self.channels,
        )

    def provenance(self, product: str) -> dict[str, Any]:
        """All that decides a product, beside the input. The tile size does not."""
        reading = {"axes": self.settings.axes.upper(), "channel_axis": self.channel_axis}
        chosen = {"channels": self.channels, "spacing": self.spacing}
        settings = reading | {name: value and list(value) for name, value in chosen.items()} | asdict(self.detect)
        del settings["tile"]
        if product == "contours":
            settings |= asdict(self.group) | asdict(self.contour_filter)
        if product == "regions":
            settings |= asdict(self.region)
        return {"model": self.model_identity, "settings": settings}

    @cached_property
    def model_identity(self) -> dict[str, str]:
        digest = hashlib.sha256()
        for piece in _contents(self.model):
            digest.update(piece)
        return {"title": self.model.title, "digest": digest.hexdigest()}

    def _endings(self) -> list[tuple[str, str]]:
        asked, image = self.settings, ".ome.zarr" if self.settings.format == "zarr" else ".tif"
        choices = [
            ("edges", image, True),
            ("probability", image, asked.probability),
            ("regions", image, asked.regions),
            ("regions", ".csv", asked.regions),
            ("contours", ".geojson", asked.geojson),
            ("contours", ".zip", asked.roi),
            ("contours", ".svg", asked.svg),
            ("contours", ".csv", asked.csv),
        ]
        return [(product, suffix) for product, suffix, is_wanted in choices if is_wanted]


def _contents(value: Any) -> Iterator[Any]:
    """The bytes of a model's numbers, which are the same in memory as after saving and loading."""
    if is_dataclass(value):
        for field in fields(value):
            yield from _contents(getattr(value, field.name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _contents(item)
    elif isinstance(value, np.ndarray):
        yield np.ascontiguousarray(value)
    elif isinstance(value, int | float | np.number):
        yield float(value).hex().encode()
