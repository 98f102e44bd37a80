"""Which formats are read, and by which module."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from ...core.errors import SketchEdgesError


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    suffixes: tuple[str, ...]
    library: str = ""
    """What it needs from the `formats` extra."""
    is_ordered: bool = True
    """Its images come in an order, so there is a first. Those of a tree of names must be asked for by name."""

    @property
    def is_installed(self) -> bool:
        return not self.library or find_spec(self.library) is not None

    def reader(self) -> ModuleType:
        if not self.is_installed:
            raise SketchEdgesError(
                f"{self.name} files are read with {self.library}, which is not installed. "
                'Run: pip install "napari-sketchedges[formats]"'
            )
        return import_module(f".{self.module}", __package__)


TIFF = Format("TIFF", "tiff", (".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff"))
ZARR = Format("Zarr", "ome_zarr", (".zarr",), is_ordered=False)
BITMAP = Format(
    "PNG, JPEG", "bitmaps", (".png", ".jpg", ".jpeg", ".jfif", ".jp2", ".j2k", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
)
FORMATS = (
    TIFF,
    ZARR,
    BITMAP,
    Format("HDF5", "hdf5", (".h5", ".hdf5", ".hdf"), "h5py", is_ordered=False),
    Format("ND2", "nikon", (".nd2",), "nd2"),
    Format("LIF", "leica", (".lif",), "liffile"),
    Format("CZI", "zeiss", (".czi",), "czifile"),
    Format("MRC", "mrc", (".mrc", ".mrcs", ".rec", ".st"), "mrcfile"),
)
TIFF_SUFFIXES = TIFF.suffixes
IMAGE_SUFFIXES = tuple(suffix for each in FORMATS for suffix in each.suffixes)


def format_of(path: Path) -> Format:
    """Go by the suffix, but between TIFF and bitmaps by the first bytes, since those are often misnamed."""
    if path.is_dir():
        return ZARR
    named = next((each for each in FORMATS if path.suffix.lower() in each.suffixes), BITMAP)
    if named not in (TIFF, BITMAP):
        return named
    with path.open("rb") as file:
        return TIFF if file.read(2) in (b"II", b"MM") else BITMAP


def is_zarr(path: Path) -> bool:
    return path.is_dir() and any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))
