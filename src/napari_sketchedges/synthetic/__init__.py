"""Seeded synthetic images of cells and of separate objects, which train the `membranes` and `objects` models.

The ranges in this package are not measurements. They were set wide, so that the images span the look of real ones.
Changing one, or the order of the random draws, changes every seeded image.
"""

from .cells import Cells, generate_cells, sample_cells
from .objects import Objects, generate_objects

__all__ = ["Cells", "Objects", "generate_cells", "generate_objects", "sample_cells"]
