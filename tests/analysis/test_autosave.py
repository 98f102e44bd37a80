import os
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.analysis import autosave
from napari_sketchedges.analysis.autosave import Autosave


@pytest.fixture
def edited(work):
    work.update(name="a")
    work.join((20, 20), (20, 60))
    return work


def test_work_is_offered_only_once_nobody_holds_it(edited):
    first, second = Autosave(), Autosave()
    first.keep_analysis(1, edited.inputs, ("regions",))
    first.keep_model(replace(se.load_model("fast"), title="Mine")).result()
    assert second.left_behind() == first.left_behind() == []
    first.close()
    ((work, model),) = second.left_behind()
    assert (work.name, work.is_model, model.model().title) == ("a", False, "Mine")
    assert_array_equal(work.analysis().results.labels(), edited.labels)
    second.adopt(1, work).result()
    assert second.left_behind() == [[model]]
    second.discard([work, model]).result()
    assert work.folder.exists() and not model.folder.exists()
    second.release(1, delete=True).result()
    assert not work.folder.exists()


def test_the_image_is_written_once_and_goes_into_a_proper_save(edited, state_folder, tmp_path):
    store = Autosave()
    store.keep_analysis(1, edited.inputs, ()).result()
    os.utime(copy := next(state_folder.rglob("*.npy")), (1, 1))
    edited.remove((100, 100))
    store.keep_analysis(1, edited.inputs, ())
    store.close()
    assert copy.stat().st_mtime == 1
    ((unsaved,),) = Autosave().left_behind()
    se.Analysis(unsaved.analysis().results).save(tmp_path / "a")
    Autosave().discard([unsaved]).result()
    assert_array_equal(se.Analysis.open(tmp_path / "a").labels, edited.labels)


def test_the_oldest_work_goes_when_the_bound_is_passed_but_never_work_in_hand(edited, state_folder, monkeypatch):
    monkeypatch.setattr(autosave, "MOST_BYTES", int(3.5 * np.prod(edited.shape) * 4))
    busy = Autosave()
    busy.keep_analysis(1, edited.inputs, ()).result()
    for name in "bcde":
        (store := Autosave()).keep_analysis(1, replace(edited.inputs, name=name), ())
        store.close()
    busy.close()
    assert [work.name for (work,) in Autosave().left_behind()] == ["e", "d", "a"]


def test_a_folder_that_cannot_be_written_is_reported(edited, state_folder):
    state_folder.parent.write_text("a file in the way")
    with pytest.raises(se.SketchEdgesError, match="save your work yourself"):
        Autosave().keep_analysis(1, edited.inputs, ()).result()
