import dask.array as da
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from scipy import ndimage as ndi
from skimage.segmentation import find_boundaries

from napari_sketchedges.annotations import Truth, annotated_windows, as_truth, check_painted
from napari_sketchedges.core.errors import SketchEdgesError, SketchEdgesWarning
from napari_sketchedges.core.thinning.skeleton import skeleton

AROUND = np.ones((3, 3))


def distance_to(mask):
    return ndi.distance_transform_edt(~mask)


def free_ends(line):
    return (line & (ndi.convolve(line.astype(int), AROUND, mode="constant") == 2)).sum()


def path(angle):
    along = np.linspace(-35, 35, 300)
    points = 60 + 60j + (along + 5j * np.sin(along / 12)) * np.exp(1j * angle)
    mask = np.zeros((120, 120), bool)
    mask[np.rint(points.real).astype(int), np.rint(points.imag).astype(int)] = True
    return mask


def ring(shape, centre, radius, width=3):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.abs(np.hypot(rows - centre[0], columns - centre[1]) - radius) <= width / 2


def bar(width=3):
    strokes = np.zeros((60, 100), np.uint8)
    strokes[30 - width // 2 : 31 + width // 2, 20:80] = 1
    return strokes


def check(*annotations, kind="strokes"):
    check_painted([truth for each in annotations for _, truth in annotated_windows(each, each.shape, kind)], kind)


@pytest.mark.parametrize("width", [1, 2, 3, 6, 10, 15])
@pytest.mark.parametrize("angle", [0, 0.5, np.pi / 4, 2])
def test_a_stroke_of_any_width_gives_one_centre_line(width, angle):
    (line,) = as_truth(distance_to(path(angle)) <= width / 2, "strokes").boundaries
    assert (ndi.label(line, AROUND)[1], free_ends(line)) == (1, 2)
    assert distance_to(path(angle))[line].max() <= 1.5
    assert distance_to(line)[path(angle)].max() <= 4


def test_bumps_and_pinholes_leave_no_spurs_or_loops_but_branches_stay():
    strokes = bar(11)
    strokes[22:25, 40:43], strokes[31, 60] = 1, 0
    assert free_ends(skeleton(strokes > 0)) > 2
    (line,) = as_truth(strokes, "strokes").boundaries
    assert (free_ends(line), ndi.label(~line)[1]) == (2, 1)
    strokes[30:58, 50:55] = 1
    assert free_ends(as_truth(strokes, "strokes").boundaries[0]) == 3


@pytest.mark.parametrize(("width", "reach"), [(1, 7), (3, 7), (15, 11)])
def test_flanks_lie_beside_a_stroke_and_not_beyond_its_ends(width, reach):
    strokes = bar(width)
    strokes[2:5, 2:9] = 2
    truth = as_truth(strokes, "strokes")
    assert_array_equal(np.flatnonzero(truth.known[:, 50]), np.arange(30 - reach, 31 + reach))
    assert truth.known[strokes == 2].all()
    assert_array_equal(truth.known[30], truth.boundaries[0, 30])
    assert not truth.known[10:, :20].any() and not truth.known[:, 80:].any()


def test_outlines_are_known_inside_unless_the_border_closes_them():
    outlines = ring((100, 140), (50, 40), 25) | ring((100, 140), (50, 139), 35)
    known = as_truth(outlines, "outlines").known
    assert known[50, 40] and known[50, 70] and not known[50, 135] and not known[2, 2]
    assert as_truth(outlines, "outlines", complete=True).known.all()
    several = as_truth([outlines, outlines[::-1]], "outlines")
    assert several.known.all() and len(several.boundaries) == 2


def test_outlines_are_alike_however_they_are_stored():
    outlines = ring((80, 90), (40, 40), 25)
    expected = as_truth(outlines, "outlines")
    red = outlines[..., None] * np.uint8([255, 0, 0])
    for stored in (outlines * 1, outlines * np.uint8(255), np.where(outlines, 1, np.nan), red, outlines.tolist()):
        truth = as_truth(stored, "outlines")
        assert_array_equal(truth.boundaries, expected.boundaries)
        assert_array_equal(truth.known, expected.known)
    thick = as_truth(ring((80, 90), (40, 40), 25, width=9), "outlines")
    assert distance_to(expected.boundaries[0])[thick.boundaries[0]].max() <= 1.5


@pytest.mark.parametrize("gap", [0, 1, 2, 5])
@pytest.mark.parametrize("stored", ["integers", "floats", "colours", "huge"])
def test_neighbouring_regions_have_one_boundary(gap, stored):
    labels = np.ones((40, 60), int)
    labels[:, 30:] = 2
    labels[:, 30 - gap // 2 : 30 - gap // 2 + gap] = 0
    colours = np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]])
    forms = {
        "integers": labels,
        "floats": labels * 1.0,
        "colours": colours[labels],
        "huge": labels + (labels > 0) * 2**60,
    }
    truth = as_truth(forms[stored], "regions")
    assert_array_equal(truth.boundaries[0, 3:-3].sum(axis=1), 1)
    assert set(np.nonzero(truth.boundaries)[2]) <= {29, 30}
    assert truth.known.all()


def test_a_line_of_zero_parts_regions_of_one_value():
    (line,) = as_truth(~np.eye(40, dtype=bool), "regions").boundaries
    assert_array_equal(line, np.eye(40))


def test_a_lone_region_has_a_closed_rim_and_unknown_surroundings():
    labels = np.zeros((50, 50), int)
    labels[10:40, 10:40], labels[25, 25] = 7, 0
    truth = as_truth(labels, "regions")
    assert (free_ends(truth.boundaries[0]), ndi.label(~truth.boundaries[0])[1]) == (0, 2)
    assert not truth.boundaries[0, 11:39, 11:39].any()
    assert_array_equal(truth.known, ndi.binary_fill_holes(labels))
    assert as_truth(labels, "regions", complete=True).known.all()


@pytest.mark.parametrize("kind", ["strokes", "outlines", "regions"])
def test_windows_own_each_known_pixel_once_and_agree_with_the_whole(kind):
    shape = (700, 1100)
    painted = ring(shape, (340, 370), 120, 9) | ring(shape, (100, 700), 30) | ring(shape, (690, 1090), 40)
    annotation = ndi.binary_fill_holes(painted) if kind == "regions" else painted
    expected, owners = as_truth(annotation, kind), np.zeros(shape, int)
    windows = annotated_windows(annotation, shape, kind, margin=16)
    assert len(windows) > 4
    for window, truth in windows:
        owners[window] += truth.known
        assert_array_equal(truth.boundaries[0], expected.boundaries[0][window])
        assert max(truth.known.shape) <= 512 + 32
    assert owners.max() == 1
    # Where two pixels of a line are equally near, either may decide the last pixel of its flank.
    assert not ((owners != expected.known) & ~find_boundaries(expected.known, connectivity=2)).any()


@pytest.mark.parametrize("shape", [(321, 481), (512, 512), (1, 1)])
def test_a_fully_annotated_image_is_one_window(shape):
    ready = Truth(np.zeros((2, *shape), bool), np.ones(shape, bool))
    for annotation in (ready, list(ready.boundaries)):
        ((window, truth),) = annotated_windows(annotation, shape, "outlines", margin=20)
        assert window == tuple(slice(0, size) for size in shape) and truth.known.all()


def test_three_strokes_on_a_huge_image_give_small_windows():
    strokes = np.zeros((8192, 8192), np.uint8)
    strokes[100:103, 100:200], strokes[4200:4300, 5000:5003], strokes[8189:, 8100:] = 1, 1, 2
    windows = annotated_windows(strokes, strokes.shape, "strokes", margin=20)
    assert len(windows) == 3 and all(truth.known.size < 100**2 for _, truth in windows)


@pytest.mark.parametrize("store", [np.asarray, da.from_array, zarr.array, lambda stack: [stack, stack[..., ::2, ::2]]])
@pytest.mark.parametrize("complete", [False, True])
def test_only_the_painted_slices_of_a_stack_are_used(store, complete):
    stack = np.zeros((2, 4, 60, 100), np.uint8)
    stack[0, 1] = stack[1, 3] = bar()
    windows = annotated_windows(store(stack), stack.shape, "strokes", complete=complete)
    assert [(window[0].start, window[1].start) for window, _ in windows] == [(0, 1), (1, 3)]


def test_several_peoples_strokes_add_up():
    truth = as_truth([bar(), np.roll(bar(), 20, axis=0)], "strokes")
    assert_array_equal(np.flatnonzero(truth.boundaries[:, :, 50]), [30, 50])


@pytest.mark.parametrize(
    ("annotation", "kind", "message"),
    [
        (bar() * 0, "strokes", "nothing is painted.*label 1"),
        (bar() * 2, "strokes", 'only "not a boundary"'),
        (bar() * 255, "strokes", "hold 255"),
        (bar() * 0.5, "regions", "holds 0.5"),
        (bar().astype(int) - 1, "strokes", "holds -1"),
        (np.pad([[1]], 9), "strokes", "only dots"),
        (bar() * 0 + 1, "regions", "regions show none"),
        (1 - bar(), "outlines", "invert"),
        (bar(), "lines", "kind must be"),
    ],
)
def test_annotations_that_cannot_train_are_explained(annotation, kind, message):
    with pytest.raises(SketchEdgesError, match=message):
        check(annotation, kind=kind)


def test_a_wrong_shape_names_both():
    with pytest.raises(SketchEdgesError, match=r"\(64, 100\).*\(60, 100\)"):
        annotated_windows(bar(), (64, 100), "strokes")
    with pytest.raises(SketchEdgesError, match=r"one plane.*\(5, 60, 100\)"):
        as_truth(np.stack([bar()] * 5), "strokes")


@pytest.mark.filterwarnings("error")
def test_background_strokes_are_advised_until_any_image_has_one():
    with pytest.warns(SketchEdgesWarning, match="Background strokes"):
        check(bar(), bar() * 0)
    check(bar(), bar() * 2)


def test_a_wide_margin_never_makes_a_window_longer_than_a_block_with_the_narrow_one():
    strokes = np.zeros((1024, 1024), np.uint8)
    strokes[300:310, 512:1000] = 2
    [(window, truth)] = annotated_windows(strokes, strokes.shape, "strokes", margin=10, wide_margin=100)
    assert window == np.s_[200:410, 490:1022]
    assert np.array_equal(truth.known, strokes[window] == 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["strokes", "outlines"])
def test_a_filled_area_gets_advice_and_a_thick_line_does_not(kind):
    as_truth(bar(15), kind)
    as_truth(ring((60, 60), (30, 30), 12, width=9), kind)
    with pytest.warns(SketchEdgesWarning, match="along its rim"):
        as_truth(ring((60, 60), (30, 30), 0, width=18), kind)
