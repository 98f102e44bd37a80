from .contours import Contour as Contour
from .contours import contour_labels as contour_labels
from .contours import contour_table as contour_table
from .contours import select_contours as select_contours
from .pipeline import group_contours as group_contours
from .rescoring import rescore_edges as rescore_edges
