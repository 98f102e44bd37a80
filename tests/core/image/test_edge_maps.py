import numpy as np
import pytest
from numpy.testing import assert_allclose

import napari_sketchedges as se
from napari_sketchedges.core.image.edge_maps import as_edge_map

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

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


def test_a_faint_16_bit_map_stays_faint_and_one_that_may_be_8_bit_is_refused():
    with pytest.warns(se.SketchEdgesWarning, match="faint"):
        assert_allclose(as_edge_map((RAMP * 0.05 * 65535).astype("u2")), RAMP * 0.05, atol=1e-4)
    with pytest.raises(se.SketchEdgesError, match=r"stops at 200.*divide it"):
        as_edge_map((RAMP * 200).astype("u2"))
