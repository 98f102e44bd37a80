"""Turning `Settings` classes into flags, and the few flags that commands share."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

from cyclopts import App, ArgumentCollection, Group, Parameter
from cyclopts.config import Dict

from ..core.errors import SketchEdgesError
from ..core.settings.options import Settings

ChannelAxis = Annotated[
    int | None, Parameter(help="The axis of the channels, counted from 0, where the files do not name their axes.")
]
Channels = Annotated[list[int] | None, Parameter(help="The channels to read, counted from 0.", consume_multiple=True)]
Switch = Annotated[bool, Parameter(show_default=False)]
PixelSize = Annotated[
    list[float] | None,
    Parameter(help="The size of a pixel, as X, Y X or Z Y X, in place of what the files say.", consume_multiple=True),
]
Unit = Annotated[str | None, Parameter(help="The unit of --spacing, such as nm or mm. By default, µm.")]
Mask = Annotated[
    Path | None,
    Parameter(help="An image that is 0 where every input is left out, or a folder of them, named like the inputs."),
]
InvertMask = Annotated[Switch, Parameter(help="The mask marks what is left out, and is 0 where the image counts.")]


def flags_of(settings: type[Settings]) -> Parameter:
    """Annotate a command's parameter with this to get a flag for each option, under the class's first sentence."""
    title = inspect.cleandoc(settings.__doc__ or "").split(".")[0]
    return Parameter(name="*", group=Group.create_ordered(title), show_default=_shown_default)


def fill_in_flags(
    options: Mapping[str, Any], app: App, commands: tuple[str, ...], arguments: ArgumentCollection
) -> None:
    """Give these values to the flags that the command line leaves out. Only the parser knows which those are."""
    flags = {name.replace("_", "-"): value for name, value in options.items()}
    Dict(flags, use_commands_as_keys=False)(app, commands, arguments)


def _shown_default(value: object) -> str | None:
    """A default that is off, empty or automatic (0 or −1) says nothing in the help."""
    return None if value in (0, -1, "") else str(value)


def require_partners(*rules: tuple[str, object, str, object]) -> None:
    """Each rule is a flag and its value, and then the flag that it needs and the value of that."""
    for flag, is_given, needed, is_there in rules:
        if is_given and not is_there:
            raise SketchEdgesError(f"{flag} needs {needed}, which is not given.")


def require_new(overwrite: bool, *paths: Path | None) -> None:
    """Refuse before the work starts, not when it is time to save."""
    for path in filter(None, paths):
        if path.is_dir():
            raise SketchEdgesError(f'"{path}" is a folder. Give the name of a file.')
        if path.exists() and not overwrite:
            raise SketchEdgesError(f'"{path}" exists. Choose another name, or turn on --overwrite.')
        # Only writing tells: permissions say nothing of a read-only disk, or of a file where a folder should be.
        probe = next(filter(Path.exists, path.absolute().parents)) / f".probe-{uuid4().hex[:12]}"
        try:
            probe.mkdir()
        except OSError as error:
            raise SketchEdgesError(f'Could not write "{path}": {error.strerror}.') from error
        probe.rmdir()
