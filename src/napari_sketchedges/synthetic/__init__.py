"""Seeded synthetic images of cells, which train the `membranes` model and give a sample to try it on.

The ranges in this package are not measurements. They were set wide, so that the images span the look of real ones.
Changing one, or the order of the random draws, changes every seeded image.
"""

from .cells import Cells, generate_cells, sample_cells

__all__ = ["Cells", "generate_cells", "sample_cells"]
