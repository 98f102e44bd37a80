"""What a batch is asked to do: the same for every image, and sent to each worker once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis import Analysis
from ..analysis.calibration import Calibration
from ..core.image.measuring import Spacing
from ..core.settings.analysis import AnalysisSettings
from ..core.settings.batch import BatchSettings
from ..edges.model import Model
from ..io.geometry import MICRON, Geometry
from ..io.images import ImageFile, read_image
from .identity import file_digest
from .masks import BatchMask, MaskFolder
from .products import ANALYSIS, Product, asked_for, output_paths, steps_of
from .provenance import Entry, describe_settings
from .sources import Source


@dataclass(frozen=True, kw_only=True)
class Plan:
    folder: Path
    model: Model | str
    """A bundled model goes by its name, by which a worker's analysis files can then refer to it too."""
    model_entry: dict[str, Any]
    batch: BatchSettings
    settings: AnalysisSettings
    channel_axis: int | None
    channels: list[int] | None
    spacing: list[Any] | None
    unit: str
    masks: BatchMask | MaskFolder | None

    @property
    def needs_whole_image(self) -> bool:
        return self.settings.detect.volume or bool(steps_of(asked_for(self.batch)))

    def outputs(self, stem: str) -> dict[Path, Product]:
        return output_paths(self.batch, self.folder, stem)

    def mask_of(self, source: Source, stem: str) -> BatchMask | None:
        return self.masks.find(source, stem) if isinstance(self.masks, MaskFolder) else self.masks

    def read(self, source: Source, lazy_above: int) -> ImageFile:
        axes, channel_axis = self.batch.axes, self.channel_axis
        return read_image(
            source.path, series=source.series, axes=axes, channel_axis=channel_axis, lazy_above=lazy_above
        )

    def analysis(self, file: ImageFile, mask: BatchMask | None) -> Analysis:
        return Analysis(
            file,
            self.model,
            settings=self.settings,
            spacing=self.spacing,
            unit=self.unit,
            mask=mask and mask.area,
            channels=self.channels,
        )

    def entries(self, source: Source, stem: str, mask: BatchMask | None) -> dict[Path, Entry]:
        """For each file to make, all that decides it."""
        origin = {"name": source.path.name, "digest": file_digest(source.path)}
        origin |= {"series": source.series} if source.series else {}
        reading = {
            "axes": (self.batch.axes.upper(), ""),
            "channel_axis": (self.channel_axis, None),
            "channels": (self.channels, None),
            "spacing": (self.spacing, None),
            "unit": (self.unit, MICRON),
            "mask": (mask and mask.digest, None),
        }
        showing = {"edge_threshold": (self.settings.threshold, None)}
        return {
            path: {"input": origin, "model": self.model_entry}
            | describe_settings(self.settings, product, reading | showing if product == ANALYSIS else reading)
            for path, product in self.outputs(stem).items()
        }


def checked_pixel_size(spacing: Spacing | float, unit: str) -> tuple[list[Any] | None, str]:
    """Refuse a wrong one before any file is read, and give a right one the one spelling that records compare."""
    if spacing is None or not np.size(spacing):
        return None, MICRON
    symbol = Calibration(Geometry("ZYX")).with_pixel_size(spacing, unit).geometry.unit
    return np.atleast_1d(np.asarray(spacing, float)).tolist(), symbol or unit
