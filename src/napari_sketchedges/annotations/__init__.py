"""Strokes, outlines and region labels, as thin boundaries and the area where they are known."""

from .annotation import Annotation, as_truth
from .tracing import trace_boundary
from .truth import Truth
from .windows import annotated_windows, check_painted

__all__ = ["Annotation", "Truth", "annotated_windows", "as_truth", "check_painted", "trace_boundary"]
