"""Scoring edge maps against true boundaries."""

from .benchmark import FALSE_ALARM, HIT, MISS, evaluate, match_map
from .scores import Scores

__all__ = ["FALSE_ALARM", "HIT", "MISS", "Scores", "evaluate", "match_map"]
