"""Running a model over files, folders and patterns, on this machine or on a cluster."""

from .run import BatchReport, run_batch

__all__ = ["BatchReport", "run_batch"]
