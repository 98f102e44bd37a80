"""How a result was made, as its record says it, and whether that is what is asked for now."""

from collections.abc import Mapping
from typing import Any

from ..analysis.file import bundled_name
from ..core.settings.analysis import AnalysisSettings
from ..edges.model import Model
from .identity import model_digest
from .products import ANALYSIS, CONTOURS, REGIONS, Product

Entry = dict[str, Any]
"""`input`, `model`, `settings`, and `chosen`, which names the settings that were not left at their defaults."""

Choices = Mapping[str, tuple[Any, Any]]
"""Each setting's value and its default, as JSON values."""

_GROUPS = {
    REGIONS.name: ("region",),
    CONTOURS.name: ("group", "contour_filter"),
    ANALYSIS.name: ("region", "group", "contour_filter"),
}
"""The settings that decide a product, beside those of detection."""
_WITHOUT_EFFECT = ("tile",)


def identify_model(model: Model | None) -> dict[str, Any]:
    """The `model` of an entry."""
    return {"title": model.title, "digest": model_digest(model), "bundled": bundled_name(model)} if model else {}


def describe_settings(settings: AnalysisSettings, product: Product, others: Choices) -> Entry:
    """The `settings` and `chosen` of a product's entry."""
    choices = dict(others)
    for group in (getattr(settings, name) for name in ("detect", *_GROUPS.get(product.step, ()))):
        options = {name: option for name, option in group.options().items() if name not in _WITHOUT_EFFECT}
        choices |= {name: (getattr(group, name), option.default) for name, option in options.items()}
    return describe_choices(choices)


def describe_choices(choices: Choices) -> Entry:
    return {
        "settings": {name: value for name, (value, _) in choices.items()},
        "chosen": [name for name, (value, default) in choices.items() if value != default],
    }


def difference(earlier: Entry | None, wanted: Entry) -> str:
    """Say how an earlier result differs from the one that is wanted, or return "" if it does not.

    The same command gives no difference in a later release. A setting that is left at its default matches one that
    was, even if that default has changed or the setting is new, and a bundled model matches any build of itself.
    """
    if earlier is None:
        return "there is no record of how it was made"
    if earlier["input"] != wanted["input"]:
        return "it was made from another input, or the input has changed since"
    if not any(wanted["model"].get(key) == earlier["model"].get(key) for key in _telling_keys(wanted["model"])):
        return "it was made with another model"
    then, now = earlier["settings"], wanted["settings"]
    changed = [name for name in dict.fromkeys(earlier["chosen"] + wanted["chosen"]) if then.get(name) != now.get(name)]
    shown = [name if name == "mask" or name not in then else f"{name} {then[name]!r}" for name in changed]
    return f"it was made with other settings ({', '.join(shown)})" if changed else ""


def _telling_keys(model: Mapping[str, Any]) -> tuple[str, ...]:
    return ("digest", "bundled") if model.get("bundled") else ("digest",)
