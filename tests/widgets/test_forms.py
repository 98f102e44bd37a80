import importlib
import pkgutil

import pytest

from napari_sketchedges.core import settings
from napari_sketchedges.core.settings.detection import DetectSettings
from napari_sketchedges.core.settings.evaluation import EvaluateSettings
from napari_sketchedges.core.settings.options import Settings
from napari_sketchedges.core.settings.regions import RegionSettings
from napari_sketchedges.widgets.controls.forms import Form

for module in pkgutil.iter_modules(settings.__path__):
    importlib.import_module(f"{settings.__name__}.{module.name}")
KINDS = [kind for each in Settings.__subclasses__() for kind in (each, *each.__subclasses__())]
ALL = [each for each in KINDS if each.__module__.startswith(settings.__name__)]


@pytest.mark.parametrize("kind", ALL)
def test_untouched_form_gives_the_defaults_and_explains_them(qapp, kind):
    form = Form(kind)
    assert form.value == kind()
    assert [form[name].tooltip for name in kind.options()] == [option.help for option in kind.options().values()]


def test_form_holds_values_that_magicgui_would_round_or_cap(qapp):
    form = Form(EvaluateSettings)
    form["tolerance"].value = 0.0125
    assert form.value.tolerance == 0.0125
    form = Form(RegionSettings, sliders=("merge",))
    form["merge"].value, form["min_size"].value = 0.29, 5000
    assert form.value == RegionSettings(merge=0.29, min_size=5000)


def test_an_automatic_option_shows_its_word_and_steps_to_valid_amounts(qapp):
    form = Form(DetectSettings)
    assert form["scale"].native.text() == Form(RegionSettings)["min_size"].native.text() == "automatic"
    form["scale"].native.stepUp()
    assert 1 <= form.value.scale <= 2
    form["scale"].value = 0.25
    form["scale"].native.stepDown()
    assert form.value == DetectSettings()
