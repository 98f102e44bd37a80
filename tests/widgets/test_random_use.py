"""Whatever a person does in the docks, the layers, the saved files and a fresh analysis of the same inputs agree."""

import os
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.analysis.exports import TABLES
from napari_sketchedges.analysis.results import Results
from napari_sketchedges.core.progress import silent
from napari_sketchedges.synthetic import generate_cells
from napari_sketchedges.widgets.docks.measure import MeasureWidget
from napari_sketchedges.widgets.docks.train import TrainWidget

SEEDS, STEPS = int(os.environ.get("SKETCHEDGES_SEEDS", "4")), 30


class Person:
    """Each method that starts with `do_` is one thing that a person does."""

    def __init__(self, user, docks, rng, folder):
        self.user, self.docks, self.rng, self.folder, self.viewer = user, docks, rng, folder, user.viewer
        self.train = user.open(TrainWidget)
        self.train.live.enabled.value = False
        self.measure = user.open(MeasureWidget)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def layer(self, role):
        return self.viewer.layers[name] if (name := f"a {role}") in self.viewer.layers else None

    def point(self, layer):
        return tuple(self.rng.integers(layer.data.shape).tolist())

    def do_choose_a_model(self):
        self.pick(self.docks.detect, self.docks.batch, self.train).models.box.value = self.pick("fast", "membranes")

    def do_move_a_slider(self):
        docks = self.docks
        control, *values = self.pick(
            (docks.detect.threshold, 0.1, 0.35, 0.6),
            (self.pick(docks.regions.form, docks.batch.region)["merge"], 0.15, 0.41, 0.7),
            (docks.regions.form["min_size"], -1, 5, 300),
            (self.pick(docks.detect.form, docks.batch.detect)["scale"], 0.0, 1.0, 1.5),
            (self.pick(docks.contours.form, docks.batch.group)["gap"], 0.0, 6.0),
            (docks.regions.form["drop_border"], True, False, False),
            (docks.contours.form["threshold"], 0.1, 0.3),
            (docks.contours.filter["strongest"], 0, 3),
            (docks.contours.filter["min_length"], 0.0, 30.0),
        )
        control.value = self.pick(*values)

    def do_run_a_step(self):
        self.pick(self.docks.detect, self.docks.contours, self.docks.regions).run.native.click()

    def do_measure(self):
        self.pick(*self.measure.topics.values(), self.measure.colour, self.measure.run).native.click()

    def do_paint_on_regions(self):
        if (layer := self.layer("regions")) is not None:
            label = self.pick(0, int(layer.data[self.point(layer)]), int(layer.data.max()) + 1)
            self.expect_to_stay(layer, lambda: self.pick(layer.paint, layer.fill)(self.point(layer), label))

    def do_paint_on_edges(self):
        if (layer := self.layer("edges")) is not None:
            self.expect_to_stay(layer, lambda: layer.paint(self.point(layer), self.pick(0, 1)))
            if self.rng.random() < 0.2:
                layer.undo()

    def expect_to_stay(self, layer, paint):
        is_settled = not self.docks.detect.busy
        paint()
        if is_settled and self.rng.random() < 0.7:
            painted = layer.data.copy()
            self.user.wait()
            kept = np.asarray(self.docks.work.mask) if self.docks.work.mask is not None else True
            assert self.docks.work.settings.region.drop_border or np.array_equal(layer.data * kept, painted * kept)

    def do_proofread(self):
        self.user.wait()
        if (layer := self.layer("regions")) is None:
            return
        tools = self.docks.regions.proofreader
        tools.take(None)
        tools.take(self.pick("Join", "Split", "Remove"))
        self.user.wait()
        with suppress(se.SketchEdgesError):
            tools.use(np.array([self.point(layer), self.point(layer)], float), is_click=False)

    def do_edit_contours(self):
        if (layer := self.layer("contours")) is None:
            return
        action = self.pick("delete", "reshape", "draw") if layer.nshapes else "draw"
        if action == "delete":
            layer.selected_data = {int(self.rng.integers(layer.nshapes))}
            layer.remove_selected()
        elif action == "reshape":
            layer.data = [(layer.data[0] * 0.9 + 2), *layer.data[1:]]
        else:
            layer.add_paths([self.rng.uniform(0, 90, (3, 2))])

    def do_paint_strokes(self):
        self.pick(self.train.painter.boundary, self.train.painter.not_boundary).native.click()
        layer = self.train.painter.annotation.layer
        layer.paint(self.point(layer), layer.selected_label)

    def do_mask(self):
        self.docks.detect.mask.draw.native.click()
        corner = self.rng.uniform(0, 80, 2)
        self.layer("mask").add_rectangles([[corner, corner + 20]])

    def do_undo_or_redo(self):
        if (layer := self.layer("regions")) is not None and self.rng.random() < 0.5:
            self.pick(layer.undo, layer.undo, layer.redo)()
        else:
            self.pick(
                self.docks.regions.bar.undo, self.docks.contours.bar.undo, self.docks.detect.bar.redo
            ).native.click()

    def do_recalibrate(self):
        if self.rng.random() < 0.5:
            self.docks.detect.pixel_size.set(self.pick(0.25, 3.0), self.pick("µm", "nm"))
        else:
            setattr(self.viewer.layers["a"], *self.pick(("scale", (2, 1)), ("translate", (5, -9)), ("shear", [0.2])))

    def do_delete_a_layer(self):
        if others := [layer for layer in self.viewer.layers if layer.name != "a"]:
            self.viewer.layers.remove(self.pick(*others))

    def do_save_and_reopen(self):
        self.docks.detect.bar.save(path := self.folder / "a.sketchanalysis")
        self.user.wait()
        before = {role: self.layer(role).data.copy() for role in ("regions", "edges", "strokes") if self.layer(role)}
        self.viewer.layers.clear()
        self.viewer.open(path, plugin=None)
        self.user.wait()
        for role, data in before.items():
            assert_array_equal(self.layer(role).data, data)

    def check(self):
        docks, inputs = self.docks, self.docks.work.inputs
        assert not any(dock.status.failed for dock in self.user.panels), [dock.status.text for dock in self.user.panels]
        # The fresh analysis takes what the controls and the image show, and only drawings and edits from the docks.
        shown = se.AnalysisSettings(
            detect=docks.detect.form.value,
            group=docks.contours.form.value,
            contour_filter=docks.contours.filter.value,
            region=docks.regions.form.value,
            threshold=round(docks.detect.threshold.value, 5) if inputs.settings.threshold else None,
        )
        assert (docks.batch.detect.value, docks.batch.region.value) == (shown.detect, shown.region)
        assert docks.detect.models.box.value == docks.batch.models.box.value == self.train.models.box.value
        image = self.viewer.layers["a"]
        steps = np.transpose([image.data_to_world(axis) for axis in np.eye(2)]) - np.c_[image.data_to_world((0, 0))].T
        fresh = se.Analysis(image.data, docks.detect.models.box.value, settings=shown, spacing=steps, mask=inputs.mask)
        fresh = se.Analysis(Results(replace(fresh.inputs, steps=inputs.steps, strokes=inputs.strokes)))
        assert (inputs.mask is None) == (self.layer("mask") is None)

        for layer in self.viewer.layers:
            if "zoomed out" not in layer.name:
                assert_allclose(layer.data_to_world((3, 4)), image.data_to_world((3, 4)), atol=1e-6, err_msg=layer.name)
        if (layer := self.layer("strokes")) is not None:
            assert_array_equal(layer.data, docks.work.strokes)
        if (layer := self.layer("edges")) is not None:
            assert_array_equal(layer.data, fresh.edges.thin >= np.float32(fresh.edges.threshold))
            assert self.layer("probability") is None or np.array_equal(
                self.layer("probability").data, fresh.edges.probability
            )
        if (layer := self.layer("regions")) is not None:
            assert (
                f"{len(fresh.region_table['label'])} region" in docks.regions.status.text
                or "Saved" in docks.regions.status.text
            )
            for table in (layer.features, self.saved(docks.regions, "a.csv", pd.read_csv)):
                assert_allclose(table["area"].astype(float), fresh.region_table["area"])
                assert_allclose(table["perimeter"].astype(float), fresh.region_table["perimeter"])
            for labels in (layer.data, self.saved(docks.regions, "a.tif", tifffile.imread)):
                assert_array_equal(labels, fresh.labels)
        if (layer := self.layer("contours")) is not None:
            by_label = {contour.label: contour for contour in fresh.contours}
            assert sorted(layer.features["label"]) == sorted(by_label)
            for path, label, length in zip(layer.data, layer.features["label"], layer.features["length"], strict=True):
                assert_allclose(path, by_label[label].path, atol=1e-3)
                assert length == pytest.approx(by_label[label].length)
            assert_allclose(
                self.saved(docks.contours, "b.csv", pd.read_csv)["length"].astype(float), fresh.contour_table["length"]
            )
        measurer = self.measure.measurer
        assert (measurer.report is None) == (self.layer(measurer.topic.product) is None)
        if measurer.report is not None:
            column = TABLES[measurer.topic.export](fresh.results, silent)[measurer.column]
            assert_allclose(measurer.report.table[measurer.column], column)
        for role in ("walls", "branches"):
            assert self.layer(role) is None or np.allclose(self.layer(role).features[measurer.column], column)
        if (layer := self.layer("values")) is not None:
            assert np.isin(
                layer.data[np.isfinite(layer.data)], measurer.report.table[measurer.column].astype("f4")
            ).all()

    def saved(self, dock, name, read):
        dock.save(self.folder / name)
        self.user.wait()
        return read(self.folder / name)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_layers_files_and_a_fresh_analysis_agree(user, viewer, docks, plugins, tmp_path, seed):
    viewer.layers["a"].data = generate_cells(seed, (96, 112), style="fluorescence").image
    user.press(docks.contours)
    person = Person(user, docks, np.random.default_rng(seed), tmp_path)
    actions, done = [name for name in dir(person) if name.startswith("do_")], []
    for _ in range(STEPS):
        # Sometimes the next thing is done before the last has finished.
        for _ in range(person.pick(1, 1, 2, 3)):
            done.append(person.pick(*actions, "do_move_a_slider", "do_paint_on_regions", "do_run_a_step"))
            getattr(person, done[-1])()
        user.wait()
        try:
            person.check()
        except AssertionError as error:
            error.add_note(f"After {done}")
            raise
