"""Closing boundaries into regions: a watershed, merged by the strength of the walls between its basins."""

from .hierarchy import RegionHierarchy, find_regions, region_hierarchy
from .measurements import measure_regions

__all__ = ["RegionHierarchy", "find_regions", "measure_regions", "region_hierarchy"]
