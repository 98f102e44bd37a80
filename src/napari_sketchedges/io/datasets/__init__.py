"""Folders of images with their annotations."""

from .dataset import Dataset
from .manifest import MANIFEST
from .pairs import pair_files, read_annotation
from .reading import read_dataset
from .writing import write_dataset

__all__ = ["MANIFEST", "Dataset", "pair_files", "read_annotation", "read_dataset", "write_dataset"]
