"""Giving each input a name for its results that no other input shares."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

_SPELLINGS: tuple[Callable[[Path], str], ...] = (
    lambda path: path.stem,
    lambda path: f"{path.stem}_{path.suffix[1:]}",
    lambda path: f"{path.parent.name}_{path.stem}",
    lambda path: f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}",
)


def distinct_stems(paths: Sequence[Path]) -> dict[Path, str]:
    """Return each file's stem. Namesakes get their suffix, their folder or a hash too, whichever tells them apart."""
    stems: dict[Path, str] = {}
    for spell in _SPELLINGS:
        tried = {path: spell(path.absolute()) for path in paths if path not in stems}
        # Some file systems ignore case.
        counts = Counter(stem.casefold() for stem in (*stems.values(), *tried.values()))
        stems |= {path: stem for path, stem in tried.items() if counts[stem.casefold()] == 1}
    return {path: stems[path] for path in paths}
