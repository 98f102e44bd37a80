"""Corrections by hand. Each is kept in the image's own pixels, and is made again on every new result."""

from .contours import AddContour, ContourEdit, DropContour
from .edges import DrawEdges, EdgeEdit, EraseEdges
from .regions import Join, KeepRegions, Paint, RegionEdit, Remove, Split, TakeLabels

Edit = EdgeEdit | ContourEdit | RegionEdit
Step = tuple[Edit, ...]
"""The edits of one action, which are undone together."""

__all__ = [
    "AddContour",
    "ContourEdit",
    "DrawEdges",
    "DropContour",
    "EdgeEdit",
    "Edit",
    "EraseEdges",
    "Join",
    "KeepRegions",
    "Paint",
    "RegionEdit",
    "Remove",
    "Split",
    "Step",
    "TakeLabels",
]
