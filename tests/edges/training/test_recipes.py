import numpy as np
import pytest

from napari_sketchedges.edges.examples import Example
from napari_sketchedges.edges.training.recipes import boundary_pixels, choose_recipe


def examples_with(length, side=100, people=1):
    """Fully known examples whose boundaries are up to 20 rows each, and `length` pixels in all."""
    examples = []
    for start in range(0, length, 20 * side):
        boundaries = np.zeros((people, side, side), bool)
        boundaries[:, ::5][:, :20] = np.arange(20 * side).reshape(20, side) < length - start
        examples.append(Example(np.zeros((1, side, side), np.float32), False, boundaries, np.ones((side, side), bool)))
    return examples


def sizes(recipe):
    return recipe.forest.patch, recipe.forest.samples, recipe.booster.rounds, recipe.booster.depth


def test_the_length_of_boundary_is_that_of_one_person():
    assert boundary_pixels(examples_with(4500)) == boundary_pixels(examples_with(4500, people=3)) == 4500


def test_sizes_grow_with_the_annotation_between_two_limits():
    few, small, middle, large, huge = (
        sizes(choose_recipe("accurate", examples_with(length))) for length in (500, 2000, 20_000, 200_000, 400_000)
    )
    assert few == small and large == huge
    assert np.less(small, middle).all() and np.less(middle, large).all()
    assert middle[1] == pytest.approx(np.sqrt(small[1] * large[1]), abs=1)


@pytest.mark.parametrize(
    ("quality", "length", "is_boosted"),
    [("accurate", 2000, True), ("accurate", 60, False), ("fast", 2000, False), ("preview", 2000, False)],
)
def test_only_accurate_boosts_and_only_with_enough_in_each_fold(quality, length, is_boosted):
    assert (choose_recipe(quality, examples_with(length)).booster is not None) == is_boosted


def test_a_preview_turns_a_large_annotation_fewer_ways():
    small, large = (choose_recipe("preview", examples_with(2000, side)).forest for side in (100, 1000))
    assert (small.orientations, large.orientations) == (8, 2)
