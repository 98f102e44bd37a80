"""Joining thin edges into contours by a linear-fractional program (Kokkinos, CVPR 2010, section 3)."""

from .contours import Contour, contour_labels, contour_table, select_contours
from .pipeline import group_contours
from .rescoring import rescore_edges

__all__ = ["Contour", "contour_labels", "contour_table", "group_contours", "rescore_edges", "select_contours"]
