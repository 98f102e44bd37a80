"""Settling what `DetectSettings` leaves automatic, once for a whole image or stack: the scale and the polarity.

Close up, the gap between two dark walls looks just like a bright wall. So a model with `either_polarity` learns bright
lines alone, and an image with dark ones is inverted.
"""

from dataclasses import replace
from math import log2, prod, sqrt

from ...core.errors import advise
from ...core.image.blobs import find_blobs
from ...core.image.intensity import ScaledImage
from ...core.image.magnification import detail_size, line_width
from ...core.memory import recall
from ...core.settings.detection import DetectSettings, clip_scale
from ..model import Base, Model
from ..sizes import LearntSizes, follows_magnification
from .trials import POLARITIES, Lines, Trial

_STEPS_AN_OCTAVE = 4
_NEAR, _NEAR_ONE_SPECIMEN = 0.5, 0.75
"""In octaves. Within this of 1 the scale is 1, where nothing is resampled and a model does about as well."""
_LEAST_GAIN, _LEAST_GAIN_ONE_SPECIMEN = 0.9, 1.25
"""How clear the lines must be at another scale, against 1. A user's model is most likely given more of the same."""
_LEAST_BLOB_SCALE = 0.5
"""Blobs that ask for less are a few pixels wide and most likely grain, and the time grows with the square."""
_PIXEL_VARIANCE = 0.35
"""What the pixel grid adds to the square of any line's width."""


def settle(image: ScaledImage, model: Model, settings: DetectSettings) -> DetectSettings:
    """Return the settings with a number for the scale, and with the lines bright or dark."""
    image = replace(image, sparse=model.recipe.finds_separate_objects)
    if model.base:
        return _settle_by_base(image, model, model.base, settings)
    return recall(lambda: _settle(image, model, settings), image.key, model, settings)


def _settle_by_base(image: ScaledImage, model: Model, base: Base, settings: DetectSettings) -> DetectSettings:
    """The annotation has settled the polarity, and the scale for as long as the magnification stays the same."""
    asked = replace(settings, lines=POLARITIES[base.dark]) if settings.lines == "auto" else settings
    if settings.scale:
        return asked
    if not settings.diameter and not follows_magnification(model.provenance, base):
        return replace(asked, scale=1.0)
    found = settle(base.reads(image), base.model, asked).scale * base.model.scale
    scale = _in_range(found / model.scale) if settings.diameter else magnification(found, base)
    return replace(asked, scale=scale)


def magnification(found: float, base: Base) -> float:
    """The scale of an image for a trained model, from the scale that its base `found` there."""
    ratio = found / base.usual_scale
    # The width of lines wavers between images of one specimen, whereas objects and photographs really differ.
    return _rounded(ratio, _NEAR_ONE_SPECIMEN) if LearntSizes.of(base.model).line_width else _in_range(ratio)


def _settle(image: ScaledImage, model: Model, settings: DetectSettings) -> DetectSettings:
    sizes = LearntSizes.of(model)
    lines: Lines = settings.lines if model.recipe.either_polarity else "bright"
    stated = settings.scale or _scale_of_cells(settings.diameter, sizes) or _scale_of_detail(image, sizes)
    if model.recipe.finds_separate_objects:
        if stated and lines != "auto":
            return replace(settings, scale=stated, lines=lines)
        diameter, are_dark = find_blobs(image, None if lines == "auto" else lines == "dark")
        return replace(settings, scale=stated or _scale_of_blobs(diameter, sizes), lines=POLARITIES[are_dark])
    trial = Trial(image, model, stated or _scale_of_lines(image, sizes), lines)
    if not stated and trial.scale != 1:
        # A width comes from any lines or grain at all, so the model has to agree that they are the ones it knows.
        plain = Trial(image, model, 1.0, lines, thorough=trial.may_be_grain)
        gain = _LEAST_GAIN_ONE_SPECIMEN if sizes.is_one_specimen else _LEAST_GAIN
        if trial.is_grain(plain) or trial.clarity(trial.lines) <= gain * plain.clarity(trial.lines):
            trial = plain
    may_shrink = not stated and model.recipe.either_polarity and bool(sizes.line_width) and not sizes.is_one_specimen
    if (may_shrink or lines == "auto") and trial.is_in_doubt:
        trial = trial.made_thorough()
        if may_shrink:
            trial = trial.beyond_the_grain()
    return replace(settings, scale=trial.scale, lines=trial.final_lines())


def _scale_of_cells(diameter: float, sizes: LearntSizes) -> float | None:
    if diameter and sizes.diameter:
        return _in_range(diameter / sizes.diameter)
    if diameter:
        advise("This model does not know how large its cells were, so the diameter is not used. Set the scale instead.")
    return None


def _scale_of_detail(image: ScaledImage, sizes: LearntSizes) -> float | None:
    """Shrink a photograph until it is sharp, but to no fewer pixels than those that the model learnt from."""
    if not sizes.area:
        return None
    most = sqrt(prod(image.shape[-2:]) / sizes.area)
    return 1.0 if most < 2**_NEAR else _rounded(min(detail_size(image), most), _NEAR)


def _scale_of_lines(image: ScaledImage, sizes: LearntSizes) -> float:
    """Make the image's lines as wide as those that the model learnt."""
    if not sizes.line_width or not (width := line_width(image)):
        return 1.0
    if not sizes.is_one_specimen:
        return _rounded(width.sigma / sizes.line_width, _NEAR)
    found, learnt = (max(own**2 - _PIXEL_VARIANCE, _PIXEL_VARIANCE / 4) for own in (width.sigma, sizes.line_width))
    return _rounded(sqrt(found / learnt), _NEAR_ONE_SPECIMEN)


def _scale_of_blobs(diameter: float | None, sizes: LearntSizes) -> float:
    """Bring objects of a size that the model has seldom seen well within the common ones, and no further."""
    if not (diameter and sizes.blobs and sizes.diameter) or sizes.blobs[0] <= diameter <= sizes.blobs[1]:
        return 1.0
    nearest = sizes.blobs[diameter > sizes.diameter]
    return _rounded(max(diameter / sqrt(nearest * sizes.diameter), _LEAST_BLOB_SCALE), 0)


def _rounded(scale: float, near: float) -> float:
    """Coarse steps let images of one kind share a scale."""
    octaves = log2(scale)
    return 1.0 if abs(octaves) < near else _in_range(2 ** (round(octaves * _STEPS_AN_OCTAVE) / _STEPS_AN_OCTAVE))


def _in_range(scale: float) -> float:
    return round(clip_scale(scale), 2)
