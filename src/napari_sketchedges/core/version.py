"""Which release this is."""

from functools import cache

DISTRIBUTION = "napari-sketchedges"


@cache
def installed_version() -> str:
    from importlib.metadata import version  # Slow to import, and --help needs none of it.

    return version(DISTRIBUTION)
