"""How each image of a batch fared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from ..core.errors import SketchEdgesError, advise, collecting_advice
from ..core.progress import Cancelled

Status = Literal["done", "skipped", "failed", "postponed"]
"""Small images are done side by side. A large one is postponed, and then has every core or worker to itself."""
NAMES_SHOWN = 5


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str = ""
    advice: tuple[str, ...] = ()
    """It is carried home, since a warning on another thread or machine would not reach the user."""

    @classmethod
    def of(cls, work: Callable[[], Status]) -> Self:
        """Do the work for one image. Only cancelling raises."""
        with collecting_advice() as advice:
            try:
                return cls(work(), advice=tuple(advice))
            except Cancelled:
                raise
            except Exception as error:  # One bad file must not stop the rest, whatever is wrong with it.
                return cls.failure(error)

    @classmethod
    def failure(cls, error: BaseException) -> Self:
        return cls("failed", str(error) if isinstance(error, SketchEdgesError) else f"{type(error).__name__}: {error}")


@dataclass(frozen=True)
class BatchReport:
    """How each image fared. One of several in a file is listed as `path / series`.

    Attributes
    ----------
    done : list of Path
        Results were made for these.
    skipped : list of Path
        Their results were there already, from the same input, model and settings.
    failed : dict of Path to str
        The reason for each.
    passed_over : list of Path
        Files among the inputs that may be pictures, but are of no format that is read.
    """

    done: list[Path]
    skipped: list[Path]
    failed: dict[Path, str]
    passed_over: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, outcomes: Mapping[Path, Outcome], passed_over: Sequence[Path] = ()) -> Self:
        """Sort the outcomes, and pass on each piece of their advice once."""
        for message in dict.fromkeys(message for outcome in outcomes.values() for message in outcome.advice):
            advise(message)
        return cls(
            done=[path for path, outcome in outcomes.items() if outcome.status == "done"],
            skipped=[path for path, outcome in outcomes.items() if outcome.status == "skipped"],
            failed={path: outcome.message for path, outcome in outcomes.items() if outcome.status == "failed"},
            passed_over=list(passed_over),
        )

    @property
    def summary(self) -> str:
        """The counts in a sentence, and the names of the files that were passed over."""
        counts = {"done": len(self.done), "already done": len(self.skipped), "failed": len(self.failed)}
        total = sum(counts.values())
        parts = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
        text = f"{total} image{'s' * (total != 1)}: {parts}."
        if others := self.passed_over:
            names = ", ".join(f'"{path.name}"' for path in others[:NAMES_SHOWN])
            more = f" and {len(others) - NAMES_SHOWN} more" * (len(others) > NAMES_SHOWN)
            text += f" Skipped, since the format is not read: {names}{more}."
        return text
