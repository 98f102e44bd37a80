"""All that a person has decided about one image, what follows from it, and the file that keeps it."""

from .analysis import Analysis, segment
from .source import ImageNeeded

__all__ = ["Analysis", "ImageNeeded", "segment"]
