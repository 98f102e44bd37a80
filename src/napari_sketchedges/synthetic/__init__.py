"""Seeded synthetic images of cells, which train the `membranes` model and give a sample to try it on."""

from .cells import Cells, generate_cells, sample_cells

__all__ = ["Cells", "generate_cells", "sample_cells"]
