"""The numbers that people publish: of cells, of the walls between them, of grains, and of cracks and fibres."""

import lazy_loader

# Names load on first use, since they need SciPy and detection alone does not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
