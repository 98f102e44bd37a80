"""Scoring edge maps and objects against the truth."""

from .benchmark import FALSE_ALARM, HIT, MISS, evaluate, match_map
from .objects import ObjectScores, evaluate_objects
from .painted import is_complete_by_default, painted_planes
from .scores import Scores

__all__ = [
    "FALSE_ALARM",
    "HIT",
    "MISS",
    "ObjectScores",
    "Scores",
    "evaluate",
    "evaluate_objects",
    "is_complete_by_default",
    "match_map",
    "painted_planes",
]
