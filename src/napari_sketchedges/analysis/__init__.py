"""All that a person has decided about one image, what follows from it, and the file that keeps it."""

from .analysis import Analysis, segment
from .proofreading import Doubt
from .source import ImageNeeded

__all__ = ["Analysis", "Doubt", "ImageNeeded", "segment"]
