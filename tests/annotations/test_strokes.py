import numpy as np
from scipy import ndimage as ndi

from napari_sketchedges.annotations.strokes import Outline, ellipse_in, rasterise

SQUARE = np.array([[2, 2], [2, 12], [12, 12], [12, 2]], float)


def test_closed_outline_encloses_its_inside_on_its_own_plane():
    drawn = rasterise([Outline((1,), SQUARE, closed=True)], (2, 16, 16), filled=False)
    assert (drawn[0].sum(), drawn[1].sum()) == (0, 40)
    assert ndi.label(drawn[1] == 0)[1] == 2


def test_any_line_is_unbroken_and_clipped_to_the_image():
    rng = np.random.default_rng(0)
    for _ in range(50):
        line = Outline((), rng.uniform(0, 39, (4, 2)), closed=False)
        assert ndi.label(rasterise([line], (40, 40), filled=False), np.ones((3, 3)))[1] == 1
    outside = rasterise([Outline((), np.array([[5, -9], [5, 30]]), closed=False)], (10, 10), filled=False)
    assert outside.sum() == outside[5].sum() == 10


def test_filled_shapes_get_a_label_each():
    circle = ellipse_in(SQUARE * 4 + 20)
    labels = rasterise([Outline((), SQUARE, True), Outline((), circle, True)], (80, 80), filled=True)
    assert (labels[7, 7], labels[48, 48], labels[29, 29]) == (1, 2, 0)
    assert abs((labels == 2).sum() - np.pi * 20**2) < 30
