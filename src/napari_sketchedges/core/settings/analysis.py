"""The settings of every step, as one analysis holds them."""

from dataclasses import dataclass, field, replace
from numbers import Real

from ..errors import SketchEdgesError
from .detection import DetectSettings, NmsSettings
from .grouping import ContourFilter, GroupSettings
from .options import Settings
from .regions import RegionSettings

GROUPS: dict[str, type[Settings]] = {
    "detect": DetectSettings,
    "nms": NmsSettings,
    "group": GroupSettings,
    "contour_filter": ContourFilter,
    "region": RegionSettings,
}


@dataclass(frozen=True, kw_only=True)
class AnalysisSettings:
    """The settings of every step.

    Attributes
    ----------
    detect, group, contour_filter, region
        Those of each step.
    nms : NmsSettings, optional
        For another tool's edge map, how it is thinned. Without it, the map is taken as it is.
    threshold : float, optional
        The level at which a thin edge is a boundary. By default it is the model's own.
    """

    detect: DetectSettings = field(default_factory=DetectSettings)
    nms: NmsSettings | None = None
    group: GroupSettings = field(default_factory=GroupSettings)
    contour_filter: ContourFilter = field(default_factory=ContourFilter)
    region: RegionSettings = field(default_factory=RegionSettings)
    threshold: float | None = None

    def __post_init__(self) -> None:
        for name, kind in GROUPS.items():
            if not isinstance(value := getattr(self, name), kind) and (name, value) != ("nms", None):
                raise SketchEdgesError(f"{name} must be a {kind.__name__}, not {value!r}.")
        if self.threshold is not None:
            if not isinstance(self.threshold, Real) or not 0 < float(self.threshold) <= 1:
                raise SketchEdgesError(f"threshold must be above 0 and at most 1, not {self.threshold!r}.")
            object.__setattr__(self, "threshold", float(self.threshold))

    def updated(self, settings: "AnalysisSettings | Settings") -> "AnalysisSettings":
        """Replace the settings of one step, which its type tells, or all of them."""
        if isinstance(settings, AnalysisSettings):
            return settings
        for name, kind in GROUPS.items():
            if isinstance(settings, kind):
                return replace(self, **{name: settings})  # type: ignore[arg-type]
        names = ", ".join(kind.__name__ for kind in GROUPS.values())
        raise SketchEdgesError(f"The settings of an analysis are AnalysisSettings or one of {names}, not {settings!r}.")
