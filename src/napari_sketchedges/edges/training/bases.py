"""Judging models against the annotation, to find the one to build on and the scale to work at."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from statistics import median_high, mode

import numpy as np

from ...annotations.cues import Cue
from ...core.arrays import FloatImage, Mask
from ...core.errors import SketchEdgesError
from ...core.image.filters import widen
from ...core.image.intensity import ScaledImage
from ...core.memory import recall
from ...core.progress import Progress, track
from ...core.settings.detection import MAX_SCALE, DetectSettings, clip_scale
from ...core.threads import in_threads
from ..detection.channels import check_channels
from ..detection.detector import Detector
from ..detection.probing import magnification, settle
from ..familiarity import suggested_for
from ..model import Base, Model
from ..model_file import load_model
from ..sizes import follows_magnification
from .crops import Crop, images_of
from .evidence import LEVEL_SPREAD, STRETCH, TOLERANCE, Evidence, Tally, level_prior

# The log-odds that the strokes have to outweigh.
_UNSUGGESTED = 3.0
"""Against a model that the images do not look like."""
_OTHER_LINES = 5.0
"""Against a model of steps where the strokes follow ridges, or the reverse."""
_OTHER_POLARITY = 2.0
"""Against the polarity that a model did not choose itself."""
_OTHER_SCALE, _OTHER_SCALE_EACH = 5.0, 0.2
"""Against any scale but its automatic one: in all, and for each observation. Smaller gains do not carry over."""
_MOST_STEPS = 4
"""Half octaves."""
_FINEST = 0.5
"""Finer scales are slow, and their lines fade when they are brought back to the image's pixels."""
_SAMPLE_AREA = 400_000
"""In the pixels of the model that works at the finest scale."""
_CORRECTED, _CORRECTED_EACH = 5.0, 0.4
"""The least that a decisive model is given: in all, and for each observation. A good fit gets about 1 for each."""
FEW_OBSERVATIONS = 8
"""Fewer than this do not show that strokes follow a texture, or that a model which was named is of no use."""
_MISSED = 0.7
"""The strokes are corrections if a decisive model finds less than this share of them."""
_ON_RIMS = 0.8
"""The share of the strokes that must lie on the rims of separate objects."""
_MOST_CHANNELS = 8
_WIDE_SIGMA = 2.5
"""Lines wider than this have a centre that is less sure."""


@dataclass(frozen=True)
class Candidate:
    """A model, a way to read the images with it, and its scale on images like most of them."""

    base: Base
    scale: float
    follows: bool
    """It can tell when an image has another magnification."""
    log_prior: float = field(default=0.0, compare=False)

    def scale_of(self, image: ScaledImage) -> float:
        """The scale that a model on this base will choose for an image."""
        if not self.follows:
            return self.scale
        found = _automatic(self.base, image, "dark" if self.base.dark else "bright")[0]
        return clip_scale(self.scale * magnification(found, self.base))

    def detector(self, image: ScaledImage) -> Detector:
        return base_detector(self.base, image, self.scale_of(image))

    def maps(self, crop: Crop) -> list[FloatImage]:
        """The maps of `Edges` in a crop, in the image's pixels."""
        maps = recall(lambda: self.detector(crop.image).detect(crop.window).maps, self, crop.key)
        return [values.reshape(crop.truth.known.shape) for values in maps]

    def map_on_grid(self, crop: Crop, scaled: Crop) -> FloatImage:
        """The soft map of a crop, in the pixels that it has at this scale."""
        return self.maps(crop)[0] if scaled is crop else self.detector(crop.image).maps_on_grid(scaled.window)[0]


def base_detector(base: Base, image: ScaledImage, scale: float) -> Detector:
    """A base, bound to a training image as the finished model will bind it."""
    settings = DetectSettings(scale=1, lines="dark" if base.dark else "bright")
    return Detector.bind(base.model, base.reads(image), settings, scale)


def bundled_for(quality: str, judge: "Judge", has_background: bool) -> dict[Model, float]:
    """The bundled models that are worth judging, each with the log-odds for it before its map is seen."""
    suggested = _suggested(judge)
    names = ["membranes", "accurate", *["objects"] * (has_background or suggested == "objects")]
    return {
        load_model("fast" if (name, quality) == ("accurate", "fast") else name): -_UNSUGGESTED * (name != suggested)
        - _OTHER_LINES * (judge.cue.is_ridge != (name == "membranes"))
        for name in names
    }


@dataclass(frozen=True)
class Judge:
    """Holds candidates against the annotation of some crops, whose lines are of the kind of `cue`."""

    crops: Sequence[Crop]
    cue: Cue
    _tallies: dict[Candidate, Tally] = field(default_factory=dict, init=False)

    @property
    def observations(self) -> float:
        return sum(crop.length for crop in self.crops) / STRETCH

    def on_sample(self, scale: float) -> "Judge":
        """Keep to the crops with the most boundary. Models differ so much that a few tell them apart."""
        ordered = sorted(self.crops, key=lambda crop: -crop.length)
        areas = np.cumsum([crop.truth.known.size for crop in ordered]) / scale**2
        return Judge(ordered[: max(int(np.searchsorted(areas, _SAMPLE_AREA, "right")), 1)], self.cue)

    def tally(self, candidate: Candidate) -> Tally:
        if candidate not in self._tallies:
            tolerance = TOLERANCE * max(self.cue.sigma / _WIDE_SIGMA, 1)
            found = in_threads(lambda crop: crop.evidence(*_lines(candidate, crop), tolerance), self.crops)
            self._tallies[candidate] = Evidence.join(list(found)).tally()
        return self._tallies[candidate]

    def log_odds(self, candidate: Candidate) -> float:
        prior = level_prior(candidate.base.model.threshold, LEVEL_SPREAD)
        return float(np.logaddexp.reduce(self.tally(candidate).log_likelihood() + prior))

    def merit(self, candidate: Candidate) -> float:
        """The log-odds, allowing for people who paint just where a good model is wrong.

        Such strokes fit any other model better. So one that suits the unpainted image is taken to explain them fairly
        well, whatever it makes of them.
        """
        least = _CORRECTED + _CORRECTED_EACH * self.observations if self.is_suited(candidate) else -np.inf
        return max(self.log_odds(candidate), least)

    def is_suited(self, candidate: Candidate) -> bool:
        """Whether it is decisive on the image, and the annotation is of a kind that may only be correcting it."""
        is_texture = self.cue.shape == "texture" and self.observations >= FEW_OBSERVATIONS
        may_correct = not self.crops[0].complete and self.crops[0].kind != "regions" and not is_texture
        return may_correct and self.tally(candidate).decisiveness(candidate.base.model.threshold) == 1

    def draws_lines(self, candidate: Candidate) -> bool:
        """One that draws less than was painted is no help, however few the strokes are."""
        return bool(self.tally(candidate).drawn(candidate.base.model.threshold) >= self.observations * STRETCH)

    def is_corrected(self, candidate: Candidate) -> bool:
        """Whether it suits the image, and yet misses many of the strokes."""
        return self.is_suited(candidate) and self.tally(candidate).recall(candidate.base.model.threshold) < _MISSED


def choose_base(models: dict[Model, float], judge: Judge, provenance: dict, progress: Progress) -> Candidate:
    """The model, channel, polarity and scale that explain the annotation best."""
    readings = (each for model, prior in models.items() for each in _readings(model, prior, judge, provenance))
    starts = [each for each in readings if len(models) == 1 or _is_at_home(each, judge)]
    judge = judge.on_sample(min(each.scale for each in starts))
    # A stroke or two may be a slip, and cannot unseat a model that the image both looks like and suits.
    has_few = len(models) > 1 and judge.observations < FEW_OBSERVATIONS
    favourite = load_model(_suggested(judge)) if has_few else None

    def rank(candidate: Candidate) -> tuple[bool, bool, float]:
        is_favourite = candidate.base.model is favourite and judge.is_suited(candidate)
        return judge.draws_lines(candidate), is_favourite, judge.merit(candidate) + candidate.log_prior

    best = max(track(starts, len(starts), progress, "Judging models"), key=rank)
    least_gain = _OTHER_SCALE + _OTHER_SCALE_EACH * judge.observations

    def credit(candidate: Candidate) -> float:
        """The likelihood hardly minds faint clutter, so a scale that leaves none needs only to fit as well."""
        return least_gain * judge.tally(candidate).decisiveness(candidate.base.model.threshold)

    rescaled = _best_scale(best, lambda each: judge.log_odds(each) + credit(each), least_gain / _MOST_STEPS, progress)
    gain = judge.log_odds(rescaled) - max(judge.merit(best), 0) + credit(rescaled) - credit(best)
    return rescaled if gain > least_gain else best


def _is_at_home(candidate: Candidate, judge: Judge) -> bool:
    """A model of separate objects would leave holes in anything else, so it must plainly suit."""
    if not candidate.base.model.recipe.finds_separate_objects:
        return True
    judge = judge.on_sample(candidate.scale)
    is_on_rims = judge.tally(candidate).recall(candidate.base.model.threshold / 2) >= _ON_RIMS
    return is_on_rims or (not candidate.log_prior and judge.is_suited(candidate))


def _best_scale(
    start: Candidate, score: Callable[[Candidate], float], step_gain: float, progress: Progress
) -> Candidate:
    """Go by half octaves for as long as each gains. Coarser comes first, since it is quicker."""
    best = start
    for direction in (1, -1):
        for steps in range(1, _MOST_STEPS + 1):
            progress(1.0, "Choosing the scale")
            other = replace(start, scale=round(start.scale * 2 ** (direction * steps / 2), 2))
            if not min(start.scale, _FINEST) <= other.scale <= MAX_SCALE or score(other) < score(best) + step_gain:
                break
            best = other
        if best is not start:
            break
    return best


def _lines(candidate: Candidate, crop: Crop) -> tuple[FloatImage, Mask]:
    """Its map and its crests. A model of separate objects is judged by their rims, since those make its regions."""
    _, thin, *others = candidate.maps(crop)
    if len(others) == 2:
        reach = ceil(TOLERANCE * max(candidate.scale, 1))
        thin = thin * np.all([widen(values > 0.5, reach) for values in others], axis=0)
    return thin[np.newaxis], thin > 0


def _readings(model: Model, prior: float, judge: Judge, provenance: dict) -> Iterator[Candidate]:
    """A model as it would set itself up for each channel that it could read, and as the strokes' cue suggests."""
    images, cue = images_of(judge.crops), judge.cue
    for channel in _channels_for(model, images[0]):
        base = Base(model=model, channel=channel)
        chosen = mode(_automatic(base, image, "auto")[1] for image in images)
        has_choice = any(layer.recipe.either_polarity for layer in model.layers) and cue.is_ridge
        for lines in dict.fromkeys([chosen, *[cue.shape] * has_choice]):
            usual = median_high(_automatic(base, image, lines)[0] for image in images)
            reading = replace(base, dark=lines == "dark", usual_scale=usual)
            follows = follows_magnification(provenance, reading)
            reading_prior = prior - _OTHER_POLARITY * (lines != chosen)
            yield Candidate(reading, usual, follows, reading_prior)
            if not follows and usual != model.scale:
                # Without a network of lines, the automatic scale may have gone by something else.
                yield Candidate(reading, model.scale, follows, reading_prior - _OTHER_SCALE)


def _channels_for(model: Model, image: ScaledImage) -> Sequence[int | None]:
    """None if the model reads the image as it is. Of separate stains, a model of one channel may read any."""
    planes, count = image.planes, len(image.planes.channels)
    try:
        if count == 1 or planes.is_colour or not (model.input.colour and model.recipe.also_grey):
            check_channels(planes, model)
            return [None]
    except SketchEdgesError as error:
        if count == 1 or model.input.count > 1:
            raise SketchEdgesError(f'"{model.title}" cannot be built on. {error}') from error
    return range(0, count, ceil(count / _MOST_CHANNELS))


def _automatic(base: Base, image: ScaledImage, lines: str) -> tuple[float, str]:
    """The scale and the polarity that the base would choose."""
    settled = settle(base.reads(image), base.model, DetectSettings(lines=lines))  # type: ignore[arg-type]
    return clip_scale(settled.scale * base.model.scale), settled.lines


def _suggested(judge: Judge) -> str:
    return mode(map(suggested_for, images_of(judge.crops)))
