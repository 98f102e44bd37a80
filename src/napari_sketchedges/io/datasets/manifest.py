"""The small JSON file that says how an annotation folder is to be read."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import SketchEdgesError
from ...core.settings.training import KINDS

MANIFEST = "dataset.json"
FORMAT = 1


@dataclass(frozen=True)
class Entry:
    """What is known of one pair beyond its two files."""

    name: str
    axes: str = ""
    people: bool = False
    """The annotation's first axis runs over people."""
    notes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    kind: str
    complete: bool
    channels: list[int] | None
    pairs: dict[str, Entry]
    """By the stem of the pair's files."""

    def text(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2, ensure_ascii=False) + "\n"


def read_manifest(folder: Path) -> Manifest | None:
    """Return a folder's manifest, if it has one."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored["format"], int):
            raise ValueError(f"format must be a whole number, not {stored['format']!r}")
        if stored["format"] > FORMAT:
            raise SketchEdgesError(
                f'"{path}" has format {stored["format"]}, but this version reads {FORMAT}. Update napari-sketchedges.'
            )
        pairs = {stem: Entry(**entry) for stem, entry in stored["pairs"].items()}
        channels = None if stored["channels"] is None else [int(channel) for channel in stored["channels"]]
        types = {tuple(map(type, (entry.name, entry.axes, entry.people, entry.notes))) for entry in pairs.values()}
        if stored["kind"] not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {stored['kind']!r}")
        if not isinstance(stored["complete"], bool):
            raise ValueError(f"complete must be true or false, not {stored['complete']!r}")
        if types - {(str, str, bool, dict)}:
            raise ValueError("each pair needs text for its name and axes, and true or false for people")
    except SketchEdgesError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SketchEdgesError(
            f'"{path}" does not describe an annotation folder ({type(error).__name__}: {error}). '
            "Mend it, or remove it: the images and annotations can be read without it."
        ) from error
    return Manifest(stored["kind"], stored["complete"], channels, pairs)
