"""Turning `Settings` classes into flags, and the few flags that commands share."""

import inspect
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from ..core.errors import SketchEdgesError
from ..core.settings.options import Settings

ChannelAxis = Annotated[
    int | None, Parameter(help="The axis of the channels, counted from 0, where the files do not name their axes.")
]
Channels = Annotated[list[int] | None, Parameter(help="The channels to read, counted from 0.", consume_multiple=True)]


def flags_of(settings: type[Settings]) -> Parameter:
    """Annotate a command's parameter with this to get a flag for each option, under the class's first sentence."""
    title = inspect.cleandoc(settings.__doc__ or "").split(".")[0]
    return Parameter(name="*", group=Group.create_ordered(title), show_default=_shown_default)


def _shown_default(value: object) -> str | None:
    """A default that is off, empty or automatic (0 or −1) says nothing in the help."""
    return None if value in (0, -1, "") else str(value)


def require_new(overwrite: bool, *paths: Path | None) -> None:
    """Refuse before the work starts, not when it is time to save."""
    for path in filter(None, paths):
        if path.is_dir():
            raise SketchEdgesError(f'"{path}" is a folder. Give the name of a file.')
        if path.exists() and not overwrite:
            raise SketchEdgesError(f'"{path}" exists. Choose another name, or turn on --overwrite.')
