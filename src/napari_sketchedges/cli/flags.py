"""Turning `Settings` classes into flags, and the few flags that commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from ..core.errors import SketchEdgesError
from ..core.settings.options import Option, Settings

ChannelAxis = Annotated[
    int | None, Parameter(help="The axis of the channels, counted from 0, where the files do not name their axes.")
]
Channels = Annotated[list[int] | None, Parameter(help="The channels to read, counted from 0.", consume_multiple=True)]


def with_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command one flag for each option of each of its parameters that is a `Settings`."""
    signature = inspect.signature(command)
    groups = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if isinstance(parameter.annotation, type) and issubclass(parameter.annotation, Settings)
    }
    parameters = [parameter for name, parameter in signature.parameters.items() if name not in groups]
    for group in groups.values():
        title = Group.create_ordered(inspect.cleandoc(group.__doc__ or "").split(".")[0])
        parameters += [_flag(name, declared, title) for name, declared in group.options().items()]

    @wraps(command)
    def run(*arguments: Any, **flags: Any) -> Any:
        settings = {
            name: group(**{option: flags.pop(option) for option in group.options() if option in flags})
            for name, group in groups.items()
        }
        return command(*arguments, **flags, **settings)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def require_new(overwrite: bool, *paths: Path | None) -> None:
    """Refuse before the work starts, not when it is time to save."""
    for path in filter(None, paths):
        if path.is_dir():
            raise SketchEdgesError(f'"{path}" is a folder. Give the name of a file.')
        if path.exists() and not overwrite:
            raise SketchEdgesError(f'"{path}" exists. Choose another name, or turn on --overwrite.')


def _flag(name: str, declared: Option, group: Group) -> inspect.Parameter:
    kind: Any = Literal[declared.choices] if declared.choices else type(declared.default)
    negative = f"--no-{name.replace('_', '-')}" if declared.default is True else ()
    details = Parameter(help=declared.help, group=group, negative=negative, show_default=bool(declared.default))
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=declared.default, annotation=Annotated[kind, details]
    )
