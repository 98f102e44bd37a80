import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import napari_sketchedges as se


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"scale": 100}, "scale must be between 0.25 and 8.0, not 100"),
        ({"scale": float("nan")}, "scale must be between"),
        ({"tile": 1.5}, "tile must be a whole number"),
        ({"volume": "yes"}, "volume must be true or false"),
    ],
)
def test_a_bad_option_names_the_rule(values, message):
    with pytest.raises(se.SketchEdgesError, match=message):
        se.DetectSettings(**values)


def test_numpy_numbers_become_plain_ones():
    assert type(se.DetectSettings(scale=np.float32(2)).scale) is float


def test_a_recipe_survives_json_and_names_a_misspelt_option():
    recipe = se.Recipe(forest=se.ForestSettings(tokens=3), booster=se.BoosterSettings(depth=3))
    assert se.Recipe.from_dict(recipe.to_dict()) == recipe
    with pytest.raises(se.SketchEdgesError, match="tokns"):
        se.Recipe.from_dict({"forest": {"tokns": 3}})


def test_every_public_name_loads():
    assert all(getattr(se, name) is not None for name in se.__all__)


def test_detection_imports_neither_the_viewer_nor_scikit_learn():
    script = (
        "import sys, napari_sketchedges as se; assert 'numpy' not in sys.modules;"
        "import numpy as np; se.detect_edges(np.eye(40));"
        "print([name for name in ('napari', 'qtpy', 'sklearn', 'skimage', 'dask') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_settings_page_is_current():
    docs = Path(__file__).parents[2] / "docs"
    assert runpy.run_path(str(docs / "make_settings.py"))["page"]() == (docs / "settings.md").read_text(
        encoding="utf-8"
    )
