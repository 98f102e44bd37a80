"""Write settings.md from the options' own declarations: `python docs/make_settings.py`."""

from pathlib import Path

import napari_sketchedges as se

RUNNING = "Detect", "Nms", "Group", "Region", "Train", "Evaluate", "Batch"
RECIPE = "Channel", "Forest", "Booster", "Pretrained", "Interior"


def section(name: str) -> str:
    settings = getattr(se, name)
    lines = [
        f"### `{name}`",
        "",
        settings.__doc__.splitlines()[0],
        "",
        "| Option | Default | Values | Meaning |",
        "|---|---|---|---|",
    ]
    for field, option in settings.options().items():
        span = "" if option.min is None else f"{option.min} to {option.max}"
        values = ", ".join(f"`{choice}`" for choice in option.choices) if option.choices else span
        default = f"`{option.default!r}`" + (f" ({option.zero})" if option.zero else "")
        lines.append(f"| `{field}` | {default} | {values} | {option.help} |")
    return "\n".join(lines)


def page() -> str:
    parts = [
        "# Settings",
        "<!-- Written by docs/make_settings.py. -->",
        "## Running",
        "Each option is a keyword in Python, a control in napari and a flag on the command line (`min_size` is\n"
        "`--min-size`). A value out of range is refused when the settings are made.",
        *(section(f"{name}Settings") for name in RUNNING),
        section("ContourFilter"),
        "## A model's recipe",
        "`train` chooses these from the amount of annotation, unless it is given a `Recipe(channels, forest, booster,\n"
        "pretrained, also_grey, either_polarity, learn_merge)`.\n"
        "With `also_grey`, a colour model learns from grey copies too, and takes grey images.\n"
        "With `either_polarity`, a grey model learns bright lines, and inverts images with dark ones.\n"
        "With `learn_merge`, a model also [learns which walls are real](method.md#the-learned-merge).",
        *(section(f"{name}Settings") for name in RECIPE),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), encoding="utf-8")
