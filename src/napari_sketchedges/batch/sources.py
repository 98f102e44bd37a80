"""The images of a batch, each with a stem for its results that no other shares."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import SketchEdgesError
from ..core.progress import Progress, track
from ..core.threads import in_threads
from ..io.formats import is_zarr
from ..io.images import list_series, stem_of

MAX_STEM_BYTES = 230
"""File systems take names of 255 bytes, and the longest ending has 24."""
_NOT_IN_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]+')


@dataclass(frozen=True)
class Source:
    """One image: a file or, where a file holds several, one of its series."""

    path: Path
    series: str = ""

    @property
    def label(self) -> Path:
        """What a report calls it."""
        return self.path / self.series.lstrip("/\\")

    @property
    def name(self) -> str:
        return f"{self.path.name} {self.series}".strip()

    @property
    def stem(self) -> str:
        """An image inside a Zarr store, such as a well's field, is named by the store and by its place there."""
        path = self.path.absolute()
        outer = next((parent for parent in reversed(path.parents) if _is_store(parent)), path)
        inner = (*path.relative_to(outer).parts, *filter(None, [_NOT_IN_NAMES.sub("_", self.series)]))
        return "_".join((stem_of(outer), *inner)) if inner else path.stem


def find_sources(files: Sequence[Path], series: str, progress: Progress) -> list[Source]:
    """List every image in the files or, with `series`, that one of each."""
    listed = in_threads(lambda path: _sources_in(path, series), files)
    found = (source for sources in track(listed, len(files), progress, "Listing the images") for source in sources)
    return list(dict.fromkeys(found))


def distinct_stems(sources: Sequence[Source], earlier_input: Callable[[str], str | None]) -> dict[Source, str]:
    """Namesakes get their suffix, their folder or a hash too, whichever tells them apart.

    `earlier_input` names the file whose results already have a stem. That file keeps it when a namesake joins it.
    """
    own = {source: _fitted(source.stem) for source in sources}
    counts = Counter(stem.casefold() for stem in own.values())  # Some file systems ignore case.
    holders = [
        source
        for source, stem in own.items()
        if counts[stem.casefold()] == 1 or earlier_input(stem) == source.path.name
    ]
    spellings: tuple[Callable[[Source], str], ...] = (
        lambda source: f"{own[source]}_{source.path.suffix[1:]}",
        lambda source: f"{source.path.absolute().parent.name}_{own[source]}",
        lambda source: f"{own[source]}_{_short_hash(bytes(source.label.absolute()))}",
    )
    stems = _unshared({source: own[source] for source in holders}, {})
    for spell in spellings:
        stems |= _unshared({source: _fitted(spell(source)) for source in sources if source not in stems}, stems)
    return {source: stems[source] for source in sources}


def shortened_stems(paths: Sequence[Path], shorten: Callable[[Path], str]) -> dict[Path, str]:
    """The stems for files that are named after their images, with an ending that `shorten` takes off."""
    named = {path: Source(path.with_name(shorten(path) + path.suffix)) for path in paths}
    # "a" and "a_analysis" in one folder would be one source, so the longer name stays as it is.
    counts = Counter(named.values())
    named = {path: Source(path) if counts[source] > 1 else source for path, source in named.items()}
    stems = distinct_stems(list(named.values()), lambda stem: None)
    return {path: stems[source] for path, source in named.items()}


def _sources_in(path: Path, series: str) -> list[Source]:
    try:
        names = list_series(path)
    except SketchEdgesError:
        return [Source(path)]  # It fails in its turn, when it is read.
    chosen = [name for name in names if not series or name in (series, series.strip("/"))]
    chosen = chosen or [name for number, name in enumerate(names) if series == str(number)]
    if not chosen:
        return [Source(path, series)]  # Reading it names the series that there are.
    if len(names) == 1:
        return [Source(path)]
    # An image in a store has a path of its own, so that a plate is not listed and hashed again for each field.
    return [Source(path / name) if is_zarr(path) else Source(path, name) for name in chosen]


def _is_store(folder: Path) -> bool:
    return folder.suffix.lower() == ".zarr" or is_zarr(folder)


def _unshared(tried: dict[Source, str], taken: dict[Source, str]) -> dict[Source, str]:
    counts = Counter(stem.casefold() for stem in (*taken.values(), *tried.values()))
    return {source: stem for source, stem in tried.items() if counts[stem.casefold()] == 1}


def _fitted(stem: str) -> str:
    if len(spelt := os.fsencode(stem)) <= MAX_STEM_BYTES:
        return stem
    return f"{spelt[: MAX_STEM_BYTES - 9].decode(errors='ignore')}_{_short_hash(spelt)}"


def _short_hash(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:8]
