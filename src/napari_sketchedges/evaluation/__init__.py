"""Scoring edge maps against true boundaries."""

from .benchmark import FALSE_ALARM, HIT, MISS, evaluate, match_map
from .painted import is_complete_by_default, painted_planes
from .scores import Scores

__all__ = ["FALSE_ALARM", "HIT", "MISS", "Scores", "evaluate", "is_complete_by_default", "match_map", "painted_planes"]
