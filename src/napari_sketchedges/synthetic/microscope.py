"""From stain to a picture: light, optics and noise."""

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import FloatImage
from .random_fields import RandomFields


def emitted(random: RandomFields, stain: FloatImage, width: float) -> FloatImage:
    """Fluorescence: bright stain on a dark ground, with haze and shot noise."""
    light = _blurred(random, np.maximum(stain, 0), width)
    if random.happens(0.6):
        light += random.uniform(0.1, 1) * ndi.uniform_filter(ndi.uniform_filter(light, 13), int(random.uniform(9, 35)))
    if random.happens(0.4):  # Other layers, out of focus.
        light += random.uniform(0.05, 0.4) * random.patches(random.log_uniform(5, 40), random.uniform(0, 1.5))
    shading = np.exp(random.log_uniform(0.05, 0.5) * random.field(random.uniform(40, 120)))
    light = light * shading + random.log_uniform(0.005, 0.2)
    # A wide wall can be seen with fewer photons a pixel.
    photons = random.log_uniform(10, 600) / width
    light = (random.rng.poisson(np.maximum(light, 0) * photons) / photons).astype(np.float32)
    return recorded(random, light + random.log_uniform(0.005, 0.07) * random.noise())


def transmitted(random: RandomFields, stain: FloatImage, width: float) -> FloatImage:
    """Electrons or bright field: dark stain on a bright ground."""
    if random.happens(0.25):  # Dirt and precipitate.
        stain = (
            stain + random.uniform(0.5, 2) * random.patches(random.log_uniform(4, 14), random.uniform(2.5, 3.2)) ** 2
        )
    light = np.exp(-random.uniform(0.5, 1.4) * _blurred(random, stain, width))
    contrast = float(np.ptp(np.quantile(light[::3, ::3], [0.03, 0.9]))) + 0.1
    if random.happens(0.25):  # The halo of phase contrast, or of a defocus.
        light += random.uniform(0.3, 1.2) * (light - ndi.gaussian_filter(light, width))
    light *= np.exp(random.log_uniform(0.01, 0.15) * random.field(random.uniform(30, 120)))
    noise = random.field(random.uniform(0.3, 0.9)) * np.sqrt(np.maximum(light, 0.05))
    return recorded(random, light + contrast * random.log_uniform(0.03, 0.2) * noise)


def _blurred(random: RandomFields, stain: FloatImage, width: float) -> FloatImage:
    sharp = ndi.gaussian_filter(stain, random.uniform(0.4, 0.6 + 0.16 * width) * random.rng.uniform(0.85, 1.2, 2))
    if random.happens(0.25):  # Part of the specimen leaves the focal plane.
        sharp += random.patches(50, 0.6) * (ndi.gaussian_filter(sharp, random.uniform(1, 1.5 + 0.3 * width)) - sharp)
    return sharp


def recorded(random: RandomFields, light: FloatImage) -> FloatImage:
    """Resampled or denoised, exposed, and stored in 0..1."""
    if random.happens(0.3):
        light = ndi.gaussian_filter(light, random.uniform(0.5, 1.1))
    low, high = np.quantile(light, [0.001, 0.98 if random.happens(0.15) else 0.9995]).tolist()
    return np.clip((light - low) / max(high - low, 1e-6), 0, 1) ** random.log_uniform(0.7, 1.3)
