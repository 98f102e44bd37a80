"""How an option is declared and checked. Forms, flags and the reference page are generated from this."""

from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, Self, TypeVar, get_args

from ..errors import SketchEdgesError

T = TypeVar("T", bound=bool | int | float | str)


@dataclass(frozen=True)
class Option:
    """One option. Its type is that of its default."""

    default: Any
    help: str
    min: float | None
    max: float | None
    step: float | None
    advanced: bool
    label: str
    """What a form calls it, where its name would mislead there."""
    zero: str
    """The word for a default that is no amount, such as "automatic". It is 0, or −1 where 0 is an amount."""
    choices: tuple[Any, ...] | None = None
    """The values of the field's `Literal` type, if it has one."""

    @property
    def least(self) -> float | None:
        """The lowest value that a control must reach. With `zero`, that is the default, shown as its word."""
        return self.default if self.zero else self.min

    def checked(self, name: str, value: Any) -> Any:
        """Return the value as a plain Python one, or say which rule it breaks."""
        kind = type(self.default)
        if getattr(value, "shape", None) == ():  # A NumPy scalar.
            value = value.item()
        accepted, wording = _KINDS[kind]
        if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
            raise SketchEdgesError(f"{name} must be {wording}, not {value!r}.")
        if self.choices is not None and value not in self.choices:
            raise SketchEdgesError(f"{name} must be one of {', '.join(map(str, self.choices))}, not {value!r}.")
        if self.min is not None and not self.min <= value <= self.max and not (self.zero and value == self.default):
            other = f" {self.default:g} means {self.zero}." if self.zero else ""
            raise SketchEdgesError(f"{name} must be between {self.min} and {self.max}, not {value!r}.{other}")
        return kind(value)


_KINDS: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


def option(
    default: T,
    help: str,
    *,
    min: float | None = None,
    max: float | None = None,
    step: float | None = None,
    advanced: bool = False,
    label: str = "",
    zero: str = "",
) -> T:
    """Declare a field of `Settings`. A `Literal` type gives its choices. Other numbers need `min` and `max`.

    A float also needs `step`.
    """
    declared = Option(default, help, min, max, step, advanced, label, zero)
    return field(default=default, metadata={"option": declared, "help": help})  # cyclopts reads "help".


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A group of options, checked when it is made."""

    @classmethod
    @cache
    def options(cls) -> dict[str, Option]:
        return {
            entry.name: replace(entry.metadata["option"], choices=get_args(entry.type) or None) for entry in fields(cls)
        }

    @classmethod
    def or_default(cls, settings: Self | None) -> Self:
        """Return what a caller passed as `settings`, or the defaults for None."""
        if settings is not None and not isinstance(settings, cls):
            raise SketchEdgesError(f"settings must be {cls.__name__} here, not {type(settings).__name__}.")
        return settings or cls()

    def __post_init__(self) -> None:
        for name, declared in self.options().items():
            object.__setattr__(self, name, declared.checked(name, getattr(self, name)))
