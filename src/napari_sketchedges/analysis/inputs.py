"""Everything that decides the results of an analysis, as one value that never changes."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array, Window
from ..core.errors import SketchEdgesError
from ..core.image.planes import Planes
from ..core.settings.analysis import AnalysisSettings
from ..core.settings.training import AUTOMATIC, TrainSettings
from ..core.tiling import whole
from ..edges.model import Model
from .calibration import Calibration
from .drawings import AreaMask, Strokes
from .edits import ContourEdit, EdgeEdit, RegionEdit, Step
from .source import ImageSource


@dataclass(frozen=True, eq=False, kw_only=True)
class Inputs:
    """A change makes a new one, so a job or an autosave can go on reading the old."""

    image: Planes
    calibration: Calibration
    model: Model | None
    """None if the image is itself an edge map."""
    settings: AnalysisSettings = field(default_factory=AnalysisSettings)
    mask: AreaMask | None = None
    area: Window | None = None
    """The part that results cover, if not all."""
    strokes: tuple[Strokes, ...] = ()
    training: TrainSettings = field(default_factory=TrainSettings)
    """How the strokes are learnt from."""
    base: Model | str | None = AUTOMATIC
    """The model that training builds on."""
    steps: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    name: str = ""
    source: ImageSource | None = None

    @property
    def window(self) -> Window:
        return self.area or whole(self.image.shape)

    @property
    def origin(self) -> Array:
        """The index in the image of the area's first pixel."""
        return np.array([span.start for span in self.window])

    @property
    def masked_image(self) -> Planes:
        return replace(self.image, mask=self.mask)

    @property
    def has_work(self) -> bool:
        """Whether a person would lose more than a few choices if this were lost."""
        drawings = (*self.strokes, self.mask)
        return bool(self.steps or self.undone) or any(each and not each.is_blank for each in drawings)

    @property
    def edited(self) -> tuple[str, ...]:
        """Which of "edges", "contours" and "regions" have edits."""
        kinds = {"edges": EdgeEdit, "contours": ContourEdit, "regions": RegionEdit}
        return tuple(product for product, kind in kinds.items() if self.edits(kind))

    @property
    def painted_walls(self) -> tuple[Strokes, ...]:
        """The annotations whose lines are boundaries, which no merging removes."""
        return tuple(each for each in self.strokes if each.kind != "regions" and not each.is_blank)

    def require_not_image(self, target: Path) -> None:
        """Refuse to write over the image's own file."""
        if self.source and target.exists() and self.source.path.exists() and target.samefile(self.source.path):
            raise SketchEdgesError(
                f'"{target.name}" is the image itself, which is never replaced. Choose another name.'
            )

    def edits(self, kind: Any) -> tuple[Any, ...]:
        """The edits in force that are of a type, in order."""
        return tuple(edit for step in self.steps for edit in step if isinstance(edit, kind))
