import numpy as np

from napari_sketchedges import measure_regions
from napari_sketchedges.measure.summaries import oddities, region_figures


def test_amounts_have_a_median_and_places_do_not():
    figures = region_figures(measure_regions([[1, 2, 2, 3, 3, 3, 3]], [[np.nan, 4, 4, 8, 8, 8, 8]]))
    assert [figures[name] for name in ("region_count", "total_area", "median_area")] == [3, 7, 2]
    assert figures["median_mean_intensity"] == 6 and not any("centroid" in name for name in figures)


def test_few_of_an_even_batch_stand_out_and_a_wrong_one_does():
    rows = [{"region_count": count} for count in np.random.default_rng(0).lognormal(5, 0.3, 500)]
    assert sum(map(bool, oddities(rows))) <= 2
    assert oddities([*rows, {"region_count": 20}])[-1] == ["region_count is 0.14× the median"]


def test_a_small_difference_a_small_batch_and_another_unit_are_not_compared():
    assert not any(oddities([{"median_area": area} for area in (100, 100, 100, 100, 120)]))
    assert not any(oddities([{"median_area": area} for area in (100, 100, 900)]))
    rows = [{"median_area": 100, "unit": "µm"}] * 5 + [{"median_area": 1600, "unit": "pixel"}]
    assert oddities(rows) == [[]] * 5 + [["unit is pixel, and mostly µm"]]


def test_nothing_among_something_stands_out_and_so_does_the_reverse():
    assert oddities([{"crack_length": length} for length in (0, 50, 60)]) == [["crack_length is 0"], [], []]
    assert [bool(notes) for notes in oddities([{"crack_length": length} for length in (0, 0, 60)])] == [0, 0, 1]
