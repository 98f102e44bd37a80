"""Estimating the length of the true boundaries."""

import numpy as np
import pytest

from napari_sketchedges.edges.training.evidence import USUAL_RECALL, Evidence
from napari_sketchedges.edges.training.length import length_by_strokes


def tally(painted, crests):
    return Evidence(np.float32([painted]), np.float32([crests]), np.empty((1, 0)), len(painted), 10**6).tally()


def test_where_lines_fade_by_degrees_the_level_is_lowered_until_most_strokes_are_found():
    fading = tally(np.linspace(0.1, 0.9, 1000), np.linspace(0, 1, 20_000) ** 3)
    assert fading.decisiveness(0.7) < 0.1 and fading.found(0.7) < 300
    level = fading.level_that_draws(length_by_strokes(fading, 0.7))
    assert fading.found(level) == pytest.approx(1000 * USUAL_RECALL, rel=0.03)


def test_a_few_strokes_on_nothing_do_not_lower_the_level_of_a_decisive_map():
    clear = tally([0.9] * 700 + [0.08] * 300, [0.9] * 5000 + [0.08] * 50_000)
    assert clear.found(0.5) < 1000 * USUAL_RECALL
    assert length_by_strokes(clear, 0.5) == 5000
