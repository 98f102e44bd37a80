"""The geometry of a run of points."""

from math import sqrt

import numpy as np

from ..core.arrays import Array
from ..core.threads import kernel


def step_lengths(path: Array) -> Array:
    return np.hypot(*(path[1:] - path[:-1]).T)


def signed_area(ring: Array) -> float:
    """The shoelace formula: positive if a path that ends where it starts turns from the first axis to the second."""
    u, v = (ring - ring[0]).T
    return float((u[:-1] * v[1:] - u[1:] * v[:-1]).sum()) / 2


def enclosed_area(ring: Array) -> float:
    """The area within a path that ends where it starts. Each lobe of a figure of eight counts."""
    first, second = first_crossing(ring)
    if first < 0:
        return abs(signed_area(ring))
    lobe = np.concatenate([ring[first + 1 : second + 1], ring[first + 1 : first + 2]])
    return enclosed_area(lobe) + enclosed_area(np.concatenate([ring[: first + 1], ring[second + 1 :]]))


def first_crossing(ring: Array) -> tuple[int, int]:
    """The first two steps of a closed path that cross or touch without being neighbours, or (−1, −1)."""
    return _first_crossing(np.ascontiguousarray(ring, float), float(step_lengths(ring).max(initial=1.0)))


@kernel
def _first_crossing(ring: Array, longest_step: float) -> tuple[int, int]:
    steps = len(ring) - 1
    for a in range(steps):
        b = a + 2
        while b < steps - (a == 0):
            down, right = ring[b, 0] - ring[a, 0], ring[b, 1] - ring[a, 1]
            a_down, a_right = ring[a + 1, 0] - ring[a, 0], ring[a + 1, 1] - ring[a, 1]
            b_down, b_right = ring[b + 1, 0] - ring[b, 0], ring[b + 1, 1] - ring[b, 1]
            turn = a_down * b_right - a_right * b_down
            if abs(turn) > 1e-9:
                along_a, along_b = (down * b_right - right * b_down) / turn, (down * a_right - right * a_down) / turn
                if 0 <= along_a <= 1 and 0 <= along_b <= 1:
                    return a, b
            # From far away, the path needs many steps to come back.
            b += max(1, int(sqrt(down * down + right * right) / longest_step) - 2)
    return -1, -1
