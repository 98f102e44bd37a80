"""Strokes, outlines and region labels, as thin boundaries and the area where they are known."""

from .annotation import Annotation
from .truth import Truth

__all__ = ["Annotation", "Truth"]
