"""Closing boundaries into regions: a watershed, merged by the strength of the walls between its basins."""

from .doubts import Doubt
from .hierarchy import RegionHierarchy, find_regions, region_hierarchy

__all__ = ["Doubt", "RegionHierarchy", "find_regions", "region_hierarchy"]
