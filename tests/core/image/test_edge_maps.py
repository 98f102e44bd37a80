import numpy as np
import pytest
from numpy.testing import assert_allclose

import napari_sketchedges as se
from napari_sketchedges.core.image.edge_maps import as_edge_map

pytestmark = pytest.mark.filterwarnings("error")

RAMP = np.linspace(0, 1, 600).reshape(20, 30)


@pytest.mark.parametrize(("dtype", "full"), [("u1", 255), ("u2", 65535), ("f4", 1)])
@pytest.mark.parametrize("top", [0.2, 1])
def test_the_type_gives_the_full_scale(dtype, full, top):
    assert_allclose(as_edge_map((RAMP * top * full).astype(dtype)), RAMP * top, atol=1 / 255)


@pytest.mark.parametrize(("dtype", "full"), [("u2", 255), ("u2", 4095), ("i8", 255), ("f8", 255), ("u1", 1), ("?", 1)])
def test_a_mask_is_sure_in_any_type(dtype, full):
    assert_allclose(as_edge_map(((RAMP > 0.5) * full).astype(dtype)), RAMP > 0.5)


@pytest.mark.parametrize("factor", [1.5, 15, 17, 300, 5000])
def test_an_unknown_scale_makes_no_jump(factor):
    with pytest.warns(se.SketchEdgesWarning, match="divide it"):
        assert_allclose(as_edge_map(RAMP * factor), RAMP, atol=1e-6)


@pytest.mark.parametrize(("bits", "top"), [(12, 0.55), (12, 0.97), (8, 0.8)])
def test_a_narrower_map_in_16_bits_keeps_its_strengths(bits, top):
    with pytest.warns(se.SketchEdgesWarning, match=f"as {bits}-bit"):
        assert_allclose(as_edge_map((RAMP * top * (2**bits - 1)).astype("u2")), RAMP * top, atol=2 / 2**bits)


@pytest.mark.parametrize("top", [100, 300, 1023, 2000])
def test_a_16_bit_map_that_fills_no_usual_scale_is_refused(top):
    with pytest.raises(se.SketchEdgesError, match=rf"stops at {top}.*divide it"):
        as_edge_map((RAMP * top).astype("u2"))
