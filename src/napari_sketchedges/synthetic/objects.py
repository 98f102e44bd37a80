"""One synthetic image of separate things on a background: nuclei, particles, pores or droplets."""

from math import cos, pi, sin
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage
from ..core.errors import SketchEdgesError
from .arguments import check_arguments
from .microscope import recorded
from .random_fields import RandomFields

STYLES = {"nuclei": 0.3, "particles": 0.3, "pores": 0.2, "droplets": 0.2}
"""Each look, and its share of the images."""
_MOST_TRIES = 1500
_LEAST_AREA = 8
"""A smaller piece, such as the border leaves of an object, is background."""


class Objects(NamedTuple):
    """A synthetic image and its truth.

    Attributes
    ----------
    image : float32 array
        Grey, in 0..1.
    labels : int array
        A number for each object, and 0 for the background.
    """

    image: FloatImage
    labels: Array


def generate_objects(
    seed: int, shape: tuple[int, int] = (256, 256), *, style: str | None = None, diameter: float | None = None
) -> Objects:
    """Make an image of bright objects, some of which touch. For dark ones, invert it.

    Parameters
    ----------
    seed : int
        The same arguments give the same image.
    shape : (int, int)
        Rows and columns.
    style : {"nuclei", "particles", "pores", "droplets"}, optional
        Textured ellipses; angular grains or rods; ragged holes in a textured solid; or spheres, some with a rim. By
        default the seed chooses.
    diameter : float, optional
        That of a typical object, in pixels. By default the seed chooses one from 9 to 56, and leaves one
        image in 25 empty.

    Returns
    -------
    Objects
        The image and the objects' labels.

    Examples
    --------
    >>> image, labels = generate_objects(0, (96, 96), style="droplets", diameter=20)
    >>> bool(image[labels > 0].mean() > image[labels == 0].mean())
    True
    """
    check_arguments(shape, style, STYLES)
    if diameter is not None and not 4 <= diameter <= max(shape):
        raise SketchEdgesError(f"diameter must be from 4 to the image's side, {max(shape)}, not {diameter!r}.")
    random = RandomFields(seed, shape)
    style = style or random.one_of(STYLES)
    is_empty = diameter is None and random.happens(0.04)
    radius = (diameter or random.log_uniform(9, 56)) / 2
    labels, distance = _lay_out(random, style, radius)
    labels *= not is_empty
    light = _stain(random, style, labels, distance, radius)
    image = _photographed(random, style, light, radius)
    if random.happens(0.2):
        image = _marked(random, image, labels == 0)
    return Objects(image.astype(np.float32), labels)


def _lay_out(random: RandomFields, style: str, radius: float) -> tuple[Array, FloatImage]:
    """Drop objects where there is room. Also return each pixel's distance from its object's middle, 1 at the rim."""
    labels, distance = np.zeros(random.shape, np.int32), np.full(random.shape, np.inf, np.float32)
    cover, spread = random.log_uniform(0.04, 0.75), random.uniform(0.08, 0.25 if style == "nuclei" else 0.5)
    clinging = random.uniform(0, 0.15 if style == "pores" else 0.6)
    closest = {"pores": 1.05, "nuclei": random.uniform(0.8, 1)}.get(style, random.uniform(0.85, 1.02))
    stretch = {"droplets": 0.08, "nuclei": random.uniform(0.2, 0.7)}.get(style, random.uniform(0.1, 1))
    if style == "particles" and random.happens(0.15):
        style, closest = "rods", 1.25
    placed, area = np.empty((0, 3)), cover * labels.size
    for _ in range(_MOST_TRIES):
        own = max(radius * float(np.exp(spread * np.clip(random.rng.normal(), -2, 1.6))), 2.2)
        centre = random.rng.uniform(-own / 2, np.add(random.shape, own / 2))
        if len(placed) and random.happens(clinging):
            other, angle = random.rng.choice(placed), random.uniform(0, 2 * pi)
            centre = other[:2] + (other[2] + own) * (closest + 0.01) * np.array([sin(angle), cos(angle)])
        if (np.hypot(*(placed[:, :2] - centre).T) < closest * (placed[:, 2] + own)).any():
            continue
        placed = np.vstack([placed, [*centre, own]])
        box = tuple(
            slice(*np.clip([at - 2.2 * own, at + 2.2 * own + 1], 0, side).astype(int))
            for at, side in zip(centre, random.shape, strict=True)
        )
        rows, columns = np.ogrid[box]
        reach = _outline(random, style, (rows - centre[0]) / own, (columns - centre[1]) / own, stretch)
        labels[box][(reach < 1) & (reach < distance[box])] = len(placed)
        np.minimum(distance[box], reach, out=distance[box])
        if (area := area - pi * own**2) < 0:
            break
    labels *= (np.bincount(labels.ravel()) >= _LEAST_AREA)[labels]
    return np.searchsorted(np.union1d(labels, [0]), labels).astype(np.int32), distance


def _outline(random: RandomFields, style: str, rows: Array, columns: Array, stretch: float) -> Array:
    """How far each place lies from the middle of a random shape of about unit radius, as a share of the way out."""
    turn, longer = random.uniform(0, pi), np.exp(random.uniform(0, stretch) / 2)
    if style == "rods":
        along, across = rows * cos(turn) + columns * sin(turn), columns * cos(turn) - rows * sin(turn)
        return np.hypot(np.maximum(np.abs(along) - random.uniform(0.5, 1.4), 0), across) / 0.6
    along, across = (rows * cos(turn) + columns * sin(turn)) / longer, (columns * cos(turn) - rows * sin(turn)) * longer
    if style == "particles" and random.happens(0.6):
        sides = int(random.uniform(4, 9))
        normals = 2 * pi * (np.arange(sides) + random.rng.uniform(-0.25, 0.25, sides)) / sides
        return np.max([(along * cos(normal) + across * sin(normal)) / random.uniform(0.8, 1) for normal in normals], 0)
    angle, ragged = np.arctan2(along, across), {"droplets": 0.01, "pores": 0.3}.get(style, 0.13) * random.rng.random()
    waves = sum(
        random.rng.normal() / order * np.cos(order * angle + random.uniform(0, 2 * pi)) for order in (2, 3, 4, 5)
    )
    return np.hypot(along, across) / np.exp(ragged * waves)


def _stain(random: RandomFields, style: str, labels: Array, distance: FloatImage, radius: float) -> FloatImage:
    """The brightness of the objects, about 1, on a background of 0."""
    unlike = random.uniform(0, {"nuclei": 0.5, "pores": 0.12}.get(style, 0.3))
    light = np.exp(unlike * random.rng.standard_normal(labels.max() + 1).clip(-2, 2))[labels]
    dome = np.sqrt(np.maximum(1 - np.minimum(distance, 1) ** 2, 0))
    light *= 1 + random.uniform(0, 0.2 if style == "pores" else 0.75) * (dome - 1)
    if style != "pores" and random.happens(0.3):  # A bright rim, as refraction, an envelope or an SEM gives.
        rim = np.exp(-(((1 - np.minimum(distance, 1)) * radius / random.uniform(1, 1.5 + 0.15 * radius)) ** 2))
        light *= random.uniform(0.4, 0.9) + random.uniform(0.3, 1) * rim
    if style in ("particles", "droplets") and random.happens(0.3):  # Lit from one side.
        slope = np.tensordot(random.rng.normal(size=2), np.gradient(ndi.gaussian_filter(dome, 1)), 1)
        light *= 1 + random.uniform(0.1, 0.5) * np.tanh(0.5 * radius * slope)
    if style != "droplets":
        light *= np.exp(random.log_uniform(0.02, 0.3) * random.field(max(radius * random.log_uniform(0.06, 0.4), 0.7)))
    if style == "nuclei" and random.happens(0.5):  # Nucleoli, or foci.
        light *= 1 + random.uniform(-0.7, 1.2) * random.patches(max(0.13 * radius, 1), random.uniform(1.3, 2.2))
    if random.happens(0.5):  # A shadow where two touch.
        touching = (ndi.maximum_filter(labels, 3) != labels) | (ndi.minimum_filter(labels, 3) != labels)
        light *= 1 - random.uniform(0.1, 0.6) * (touching & (ndi.minimum_filter(labels, 3) > 0))
    return (light * (labels > 0)).astype(np.float32)


def _photographed(random: RandomFields, style: str, light: FloatImage, radius: float) -> FloatImage:
    """Add the background, the optics and the noise."""
    bare = light == 0
    if random.happens(0.85 if style == "pores" else 0.3):  # The grain of a solid, or of a support film.
        light = light + bare * random.log_uniform(0.02, 0.13) * random.field(random.log_uniform(0.8, 6))
    if random.happens(0.15):  # Scratches, or the boundaries of grains.
        lines = np.exp(-((random.field(30) * random.uniform(15, 40)) ** 2))
        light = light + bare * random.uniform(-0.3, 0.3) * lines
    light = ndi.gaussian_filter(light, random.log_uniform(0.5, 0.8 + 0.14 * radius))
    if random.happens(0.4):  # Haze, or the dark fringe of a defocus.
        light += random.uniform(-0.4, 0.6) * ndi.gaussian_filter(light, radius * random.uniform(0.2, 0.8))
    shading = random.field(random.uniform(40, 120))
    light = light * np.exp(random.uniform(0, 0.25) * shading) + random.log_uniform(0.01, 0.2) * random.field(90)
    grain = random.field(random.uniform(0.3, 1)) * np.sqrt(1 + random.uniform(0, 2) * np.clip(light, 0, 2))
    return recorded(random, light + random.log_uniform(0.008, 0.1 + 0.004 * radius) * grain)


def _marked(random: RandomFields, image: FloatImage, bare: Array) -> FloatImage:
    """Lay black bars on the background, like a scale bar or lettering, so that it is not the darkest thing there."""
    black, marks = random.uniform(0.15, 0.7), np.zeros(random.shape, bool)
    for _ in range(int(random.uniform(1, 6))):
        sides = random.rng.permutation([int(random.uniform(2, 12)), int(random.log_uniform(6, 120))])
        top, left = random.rng.integers(0, random.shape)
        marks[top : top + sides[0], left : left + sides[1]] = True
    return np.where(marks & bare, 0, black + (1 - black) * image)
