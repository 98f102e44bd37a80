"""Joining thin edges into contours by a linear-fractional program (Kokkinos, CVPR 2010, section 3)."""

import lazy_loader

# Names load on first use, so that code which only holds contours does not import the solver.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
