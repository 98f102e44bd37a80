"""From stain to a picture: light, optics and noise."""

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import FloatImage
from .chance import Chance


def emitted(chance: Chance, stain: FloatImage, width: float) -> FloatImage:
    """Fluorescence: bright stain on a dark ground, with haze and shot noise."""
    light = _blurred(chance, np.maximum(stain, 0), width)
    if chance.happens(0.6):
        light += chance.between(0.1, 1) * ndi.uniform_filter(ndi.uniform_filter(light, 13), int(chance.between(9, 35)))
    if chance.happens(0.4):  # Other layers, out of focus.
        light += chance.between(0.05, 0.4) * chance.patches(chance.scale(5, 40), chance.between(0, 1.5))
    light = light * np.exp(chance.scale(0.05, 0.5) * chance.field(chance.between(40, 120))) + chance.scale(0.005, 0.2)
    # A wide wall can be seen with fewer photons a pixel.
    photons = chance.scale(10, 600) / width
    light = (chance.rng.poisson(np.maximum(light, 0) * photons) / photons).astype(np.float32)
    return _recorded(chance, light + chance.scale(0.005, 0.07) * chance.noise())


def transmitted(chance: Chance, stain: FloatImage, width: float) -> FloatImage:
    """Electrons or bright field: dark stain on a bright ground."""
    if chance.happens(0.25):  # Dirt and precipitate.
        stain = stain + chance.between(0.5, 2) * chance.patches(chance.scale(4, 14), chance.between(2.5, 3.2)) ** 2
    light = np.exp(-chance.between(0.5, 1.4) * _blurred(chance, stain, width))
    contrast = float(np.ptp(np.quantile(light[::3, ::3], [0.03, 0.9]))) + 0.1
    if chance.happens(0.25):  # The halo of phase contrast, or of a defocus.
        light += chance.between(0.3, 1.2) * (light - ndi.gaussian_filter(light, width))
    light *= np.exp(chance.scale(0.01, 0.15) * chance.field(chance.between(30, 120)))
    grain = chance.field(chance.between(0.3, 0.9)) * np.sqrt(np.maximum(light, 0.05))
    return _recorded(chance, light + contrast * chance.scale(0.03, 0.2) * grain)


def _blurred(chance: Chance, stain: FloatImage, width: float) -> FloatImage:
    sharp = ndi.gaussian_filter(stain, chance.between(0.4, 0.6 + 0.16 * width) * chance.rng.uniform(0.85, 1.2, 2))
    if chance.happens(0.25):  # Part of the specimen leaves the focal plane.
        sharp += chance.patches(50, 0.6) * (ndi.gaussian_filter(sharp, chance.between(1, 1.5 + 0.3 * width)) - sharp)
    return sharp


def _recorded(chance: Chance, light: FloatImage) -> FloatImage:
    """Resampled or denoised, exposed, and stored in 0..1."""
    if chance.happens(0.3):
        light = ndi.gaussian_filter(light, chance.between(0.5, 1.1))
    low, high = np.quantile(light, [0.001, 0.98 if chance.happens(0.15) else 0.9995]).tolist()
    return np.clip((light - low) / max(high - low, 1e-6), 0, 1) ** chance.scale(0.7, 1.3)
