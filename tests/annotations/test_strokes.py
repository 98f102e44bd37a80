import numpy as np
from scipy import ndimage as ndi

from napari_sketchedges.annotations.strokes import ellipse_in, rasterise
from napari_sketchedges.core.polylines import Polyline

SQUARE = np.array([[2, 2], [2, 12], [12, 12], [12, 2]], float)


def draw(lines, shape, filled):
    return np.asarray(rasterise(lines, shape, filled=filled))


def test_closed_outline_encloses_its_inside_on_its_own_plane():
    drawn = draw([Polyline(plane=(1,), points=SQUARE, closed=True)], (2, 16, 16), filled=False)
    assert (drawn[0].sum(), drawn[1].sum()) == (0, 40)
    assert ndi.label(drawn[1] == 0)[1] == 2


def test_any_line_is_unbroken_and_clipped_to_the_image():
    rng = np.random.default_rng(0)
    for _ in range(50):
        line = Polyline(points=rng.uniform(0, 39, (4, 2)), closed=False)
        assert ndi.label(draw([line], (40, 40), filled=False), np.ones((3, 3)))[1] == 1
    outside = draw([Polyline(points=np.array([[5, -9], [5, 30]]), closed=False)], (10, 10), filled=False)
    assert outside.sum() == outside[5].sum() == 10


def test_filled_shapes_get_a_label_each():
    circle = ellipse_in(SQUARE * 4 + 20)
    labels = draw([Polyline(points=SQUARE, closed=True), Polyline(points=circle, closed=True)], (80, 80), filled=True)
    assert (labels[7, 7], labels[48, 48], labels[29, 29]) == (1, 2, 0)
    assert abs((labels == 2).sum() - np.pi * 20**2) < 30
