"""Find boundaries in images, and learn what a boundary is from a few painted strokes."""

import lazy_loader

# Names come from __init__.pyi and load on first use, so that importing the package costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
