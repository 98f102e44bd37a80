"""Running a model over files, folders and patterns, on this machine or on a cluster."""

from .report import BatchReport
from .run import run_batch

__all__ = ["BatchReport", "run_batch"]
