"""Fitting the directions of projection pursuit. With hinges, that is a perceptron with one hidden layer."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from ...core.arrays import Array, ByteImage, FloatImage
from .projection import Projection
from .pursuit import HINGE, Pursuit

_COMPONENTS, _WHITENING = 400, 0.35
"""The fit reads so many principal components, each divided by this power of its variance. 0.5 would whiten them fully,
and raise noise to the level of the rest."""
_MOMENT_SAMPLES, _ROWS_AT_ONCE = 100_000, 50_000
_BATCH, _PENALTY = 512, 0.03
_RATES = (2e-3, 1e-3, 4e-4, 2e-4, 1e-4)
"""The learning rate of each pass over the samples."""
_DEVIATIONS_KEPT = 3.0
"""A direction is clipped this far beyond its mean, to fit a byte."""
_TOTAL_RANGE = -0.2, 1.2
"""The sum is not bounded by 0 and 1, as the targets are."""


def pursue(
    samples: ByteImage, targets: FloatImage, descriptor_length: int, count: int, rng: np.random.Generator
) -> tuple[Projection, Pursuit]:
    """Find `count` directions. Each row of `samples` is an edgel's descriptors, and then its other features."""
    some = samples[:: max(len(samples) // _MOMENT_SAMPLES, 1)].astype(np.float32)
    mean = some.mean(axis=0, dtype=float).astype(np.float32)
    some -= mean
    whiten = _whitening(some)
    inputs = np.empty((len(samples), whiten.shape[1]), np.float32)
    for start in range(0, len(samples), _ROWS_AT_ONCE):
        inputs[start : start + _ROWS_AT_ONCE] = (samples[start : start + _ROWS_AT_ONCE] - mean) @ whiten
    fitted = MLPRegressor(
        hidden_layer_sizes=(count,),
        alpha=_PENALTY,
        batch_size=min(_BATCH, len(samples)),
        random_state=rng.integers(2**31),
        warm_start=True,
        max_iter=1,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate in _RATES:
            fitted.set_params(learning_rate_init=rate).fit(inputs, targets)
    (hidden, slopes), (bends, intercept) = fitted.coefs_, fitted.intercepts_
    directions = (whiten @ hidden).T.astype(float)
    # Each is scaled to fill a byte, and moved so that it bends in the middle of it.
    gains = 0.5 / (np.abs(bends) + _DEVIATIONS_KEPT * (some @ directions.T).std(axis=0) + 1e-4)
    directions *= gains[:, None]
    own, other = np.s_[:descriptor_length], np.s_[descriptor_length:]
    offsets = HINGE / 255 + gains * bends - directions[:, own] @ mean[own]
    projection = Projection.rounded(directions[:, own], offsets, mean[own])
    context = Projection.rounded(directions[:, other], -directions[:, other] @ mean[other], mean[other])
    return projection, Pursuit(context, _total(slopes[:, 0] / (255 * gains), intercept))


def _whitening(centred: FloatImage) -> FloatImage:
    """Return (length, components)."""
    deviations = centred.std(axis=0) + 1
    variances, axes = np.linalg.eigh(centred.T @ centred / (len(centred) * np.outer(deviations, deviations)))
    variances, axes = np.maximum(variances[-_COMPONENTS:], 0), axes[:, -_COMPONENTS:]
    gains = (variances + 1) ** -_WHITENING
    return (axes * gains / (np.sqrt(np.mean(variances * gains**2)) + 1e-6) / deviations[:, None]).astype(np.float32)


def _total(slopes: Array, intercept: Array) -> Projection:
    """`slopes` are for each step of a byte above the bend."""
    low, high = _TOTAL_RANGE
    weights, bends = slopes[np.newaxis] / (high - low), np.full(len(slopes), HINGE)
    return Projection.rounded(weights, (intercept - low) / (high - low) - weights @ bends, bends)
