"""The one form builder: a control for each option of a `Settings` class."""

from decimal import Decimal
from math import sqrt
from typing import Any, Generic, TypeVar

from magicgui.widgets import CheckBox, ComboBox, FloatSlider, FloatSpinBox, LineEdit, SpinBox
from psygnal import Signal

from ...core.settings.options import Option, Settings

S = TypeVar("S", bound=Settings)


class Form(Generic[S]):
    """The controls of one `Settings` class, by option name. Those named in `sliders` are sliders."""

    changed = Signal()

    def __init__(self, settings: type[S], sliders: tuple[str, ...] = ()) -> None:
        self.settings = settings
        self.controls = {name: control(name, option, name in sliders) for name, option in settings.options().items()}
        for widget in self.controls.values():
            widget.changed.connect(self._on_change)

    def __getitem__(self, name: str) -> Any:
        return self.controls[name]

    @property
    def value(self) -> S:
        options = self.settings.options().items()
        return self.settings(**{name: type(option.default)(_plain(self[name].value)) for name, option in options})

    @value.setter
    def value(self, settings: S) -> None:
        with self.changed.blocked():
            for name, widget in self.controls.items():
                # Setting even the same value would spoil what is being typed.
                if _plain(widget.value) != (value := getattr(settings, name)):
                    widget.value = value

    def _on_change(self) -> None:
        self.changed.emit()


def control(name: str, option: Option, slider: bool = False) -> Any:
    """Return the magicgui widget for one option, at its default."""
    label = option.label or name.replace("_", " ").capitalize()
    common = {"name": name, "label": label, "tooltip": option.help, "value": option.default}
    if option.choices is not None:
        return ComboBox(choices=option.choices, **common)
    if isinstance(option.default, bool):
        return CheckBox(**common)
    if isinstance(option.default, str):
        return LineEdit(**common)
    limits: dict[str, Any] = {"min": option.least, "max": option.max, "step": option.step or 1}
    if slider:
        return FloatSlider(**limits, **common)
    # magicgui's box for whole numbers cannot show a word.
    is_whole = isinstance(option.default, int)
    widget = (SpinBox if is_whole and not option.zero else FloatSpinBox)(**limits, **common)
    # Otherwise typing 250 would apply 2 and 25 first.
    widget.native.setKeyboardTracking(False)
    if isinstance(widget, FloatSpinBox):
        # Qt rounds a value to the decimals that it shows.
        widget.native.setDecimals(0 if is_whole else max(2, _decimals(option.default), _decimals(option.step or 1)))
        widget.value = option.default
    if option.zero:
        widget.native.setSpecialValueText(option.zero)
        _skip_gap(widget, option)
    return widget


def _skip_gap(widget: Any, option: Option) -> None:
    """Between the word and the least amount there is nothing, so a step into that gap goes on across it.

    A step up from the word lands in the middle of the range, since results follow at once and the ends are costly.
    """
    least, step, last = option.min or 0, option.step or 1, option.default
    middle = type(option.default)(round(sqrt(least * (option.max or 0)) / step) * step)

    def on_change(value: float) -> None:
        nonlocal last
        if option.default < value < least:
            widget.value = middle if last == option.default else option.default if last == least else least
        last = widget.value

    widget.changed.connect(on_change)


def _decimals(number: float) -> int:
    return -int(Decimal(str(number)).as_tuple().exponent)


def _plain(value: Any) -> Any:
    # A slider counts in millionths and truncates, so that 0.29 would come back as 0.289999.
    return round(value, 5) if isinstance(value, float) else value
