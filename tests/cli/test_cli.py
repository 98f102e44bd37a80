import csv
import json
import signal
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges import batch, widgets
from napari_sketchedges.cli import main
from napari_sketchedges.cli.terminal import running
from napari_sketchedges.core.settings.detection import BUNDLED_MODELS, DEFAULT_MODEL
from napari_sketchedges.core.settings.options import Settings
from napari_sketchedges.io.datasets import Dataset, write_dataset
from napari_sketchedges.io.images import read_image


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_an_empty_command_line_gives_the_defaults_and_every_option_has_a_flag(run, monkeypatch):
    calls = []
    monkeypatch.setattr(batch, "run_batch", lambda *a, **k: calls.append((a, k)) or batch.BatchReport([], [], {}))
    run("detect", "a.png", "-o", "out")
    groups = [value for value in calls[0][1].values() if isinstance(value, Settings)]
    assert calls[0][1]["model"] == DEFAULT_MODEL
    assert len(groups) == 5 and all(group == type(group)() for group in groups)
    text = run("detect", "--help")
    assert all(f"--{name.replace('_', '-')}" in text for group in groups for name in group.options())
    run("detect", "a.png", "-o", "out", "--scale", "2", "--min-size", "7", "--channels", "0", "2")
    given = calls[1][1]
    assert (given["detect"].scale, given["region"].min_size, given["channels"]) == (2, 7, [0, 2])


def test_help_and_detection_import_only_what_they_need(photos, out):
    script = """
import sys
from napari_sketchedges.cli import main
main(["detect", "--help"])
assert "numpy" not in sys.modules
assert main(sys.argv[1:]) == 0
heavy = {"sklearn", "skimage", "napari", "dask", "zarr", "matplotlib", "scipy.ndimage"} & set(sys.modules)
assert not heavy, heavy
"""
    process = python(script, "detect", photos / "c.JPG", "-o", out)
    assert process.returncode == 0, process.stderr
    assert_array_equal(
        tifffile.imread(out / "c_edges.tif"), se.detect_edges(iio.imread(photos / "c.JPG")).thin, strict=True
    )


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("detect missing.png -o out", 1, "no image or folder"),
        ("detect [bold]text.png -o out", 1, "[bold]text.png"),
        ("detect a.png -o a.png", 1, "Could not make the folder"),
        ("detect a.png -o out --model [bold]text.png", 1, "model"),
        ("detect a.png -o out --scale 100", 1, "scale must be between"),
        ("detect a.png -o out --channels 2", 1, "the image has 1"),
        ("detect a.png -o out --scale big", 2, "--scale"),
        ("detect a.png", 2, "--output"),
        ("detect -o out", 2, "INPUTS"),
        ("detect a.png -o out --region", 2, "--region"),
        ("detect a.png -o out --unit nm", 1, "--unit needs --spacing"),
        ("detect a.png -o out --spacing 1 --unit furlong", 1, "furlong"),
        ("detect a.png -o out --invert-mask", 1, "needs --mask"),
        ("detect a.png -o out --mask missing.png", 1, "no mask"),
        ("detect a.png -o out --mask a.png", 1, "is a mask"),
        ("evaluate a.png a.png --volume", 1, "--volume needs --objects"),
        ("detect a.png -o out --like-mask", 1, "needs --like"),
        ("detect a.png -o out --like b.TIF", 1, "not an analysis"),
        ("detect a.png -o out --series 3", 1, "holds 1 image"),
        ("export b.TIF -o out", 1, "not an analysis"),
        ("export . -o out", 1, "holds no analysis"),
        ("export a.png b.TIF -o out --labels c.JPG", 1, "one analysis"),
        ("train . . . -o m", 1, "at most two folders"),
        ("train missing.sketchanalysis -o m", 1, "no analysis called"),
        ("train missing -o a.png/m", 1, "Could not write"),
        ("evaluate missing missing -o a.png/scores", 1, "Could not write"),
        ("train . -o a.png", 1, "exists"),
        ("train . -o m --recipe a.png", 1, "recipe"),
        ("train . -o m", 1, "images/"),
        ("evaluate a.png missing", 1, "missing"),
        ("models a.png", 1, "model"),
        ("view missing.png", 1, "missing.png"),
    ],
)
def test_mistakes_get_one_plain_line(run, photos, monkeypatch, arguments, code, words):
    monkeypatch.chdir(photos)
    (photos / "[bold]text.png").write_text("not an image")
    lines = [line for line in run(*arguments.split(), code=code).splitlines() if not line.startswith("Compiling")]
    assert len(lines) == 1 and lines[0].startswith("Error: ") and words in lines[0]


def test_every_kind_of_file_that_microscopists_save(run, shared_data, out):
    formats = shared_data / "formats"
    two_channels, unnamed = run("detect", formats / "*.tif", "-o", out, "--model", "fast", code=1).splitlines()[-2:]
    assert "has 2" in two_channels and "--channels 0" in two_channels and "--channel-axis 1" in unnamed
    files = formats / "area3_Composite.tif", formats / "rgb_3D.tif"
    run("detect", *files, "-o", out, "--model", "fast", "--channel-axis", 1, "--channels", 0)
    for path in formats.glob("*.tif"):
        source = read_image(path, channel_axis=1 if path.name == "rgb_3D.tif" else None)
        result = read_image(out / f"{path.stem}_edges.tif")
        assert result.data.shape == source.planes().shape
        assert result.data.any() == (path.name != "FEI-Helios-Ebeam-8bits.tif"), "above its data bar, that one is blank"
        assert (result.spacing, result.unit) == (pytest.approx(source.spacing), source.unit)


def test_markup_in_a_name_stays_text(run, photos, out):
    source = (photos / "a.png").rename(photos / "=1&amp;.png")
    run("detect", source, "-o", out, "--model", "fast", "--svg", "--csv", "--strongest", "2")
    assert source.name in "".join(ElementTree.parse(out / "=1&amp;_contours.svg").getroot().itertext())
    assert len((out / "=1&amp;_contours.csv").read_text("utf-8-sig").splitlines()) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_amid_a_write_leaves_only_whole_results_and_a_rerun_resumes(run, photos, out, name):
    script = f"""
import os, signal, sys, tifffile
os.environ["NUMBA_NUM_THREADS"] = "1"
from napari_sketchedges.cli import main
write = tifffile.imwrite
def interrupted(path, *arguments, **options):
    if path.name.startswith("b"):
        path.write_bytes(b"II*")
        signal.raise_signal(signal.{name})
    write(path, *arguments, **options)
tifffile.imwrite = interrupted
sys.exit(main(sys.argv[1:]))
"""
    arguments = ("detect", photos, "-o", out, "--model", "fast")
    process = python(script, *arguments)
    assert process.returncode == (130 if name == "SIGINT" else -signal.SIGKILL) and "Traceback" not in process.stderr
    assert all(tifffile.imread(path).shape == (100, 130) for path in out.glob("*.tif"))
    assert any(out.glob(".partial-*")) == (name == "SIGKILL") and not (out / "c_edges.tif").exists()
    assert "already done" in run(*arguments)
    assert len(list(out.iterdir())) == 8


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("module", ["cyclopts", "numpy"])
def test_ctrl_c_during_start_up_is_one_sentence(photos, out, module):
    script = f"""
import signal, sys
class Interrupt:
    def find_spec(self, name, *details):
        if name == "{module}":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:  # As extension modules do.
                raise ImportError("initialization failed")
sys.meta_path.insert(0, Interrupt())
from napari_sketchedges.cli import main
sys.exit(main())
"""
    process = python(script, "detect", photos, "-o", out)
    assert process.returncode == 130 and process.stderr.startswith("Stopped.") and process.stderr.count("\n") == 1


@pytest.mark.parametrize("absent", [["napari"], ["PyQt5", "PyQt6", "PySide2", "PySide6"]], ids=["napari", "Qt"])
def test_view_without_a_window_system_says_what_to_install(absent):
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); from napari_sketchedges.cli import main"
    process = python(f"{script}; sys.exit(main())", "view")
    assert process.returncode == 1 and process.stderr.count("\n") == 1 and "[all]" in process.stderr


def test_view_hands_over_every_kind_of_file(run, photos, monkeypatch):
    opened, files = [], [photos / "a.png", photos / "a.sketchanalysis"]
    se.Analysis(files[0]).save(files[1])
    monkeypatch.setattr(widgets, "launch", SimpleNamespace(view=opened.extend), raising=False)
    run("view", *files)
    assert opened == files


def test_compiling_is_announced_once(capsys):
    import numba

    with running():
        assert capsys.readouterr().err == ""
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("Compiling") == 1


def test_models_are_listed_by_what_they_are_for(run):
    listing = run("models")
    assert all(name in listing and se.load_model(name).title in listing for name in BUNDLED_MODELS)
    assert json.loads(run("models", "fast"))["title"] == se.load_model("fast").title


def rings(seed):
    """A noisy two-channel image with a ring in its second channel, and that ring."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((64, 72)) - rng.integers(28, 36, (2, 1, 1))
    distance = abs(np.hypot(rows, columns) - 20)
    image = rng.normal(0, 0.05, (2, 64, 72)).astype(np.float32)
    image[1] += np.exp(-(distance**2) / 2)
    return image, (distance < 0.6).astype(np.uint8)


def test_train_detect_and_evaluate_folders(run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, split in enumerate(["train", "train", "test"]):
        for part, array, axes in zip(("images", "truth"), rings(seed), ("CYX", "YX"), strict=True):
            (tmp_path / split / part).mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(tmp_path / split / part / f"={seed}.tif", array, metadata={"axes": axes})
    assert "outlines of 2 images" in run("train", "train/images", "train/truth", "-o", "rings", "--quality", "preview")
    run("detect", "test/images", "-o", "found", "--model", "rings.sketchedges", "--probability")
    printed = run("evaluate", "found", "test/truth", "--tolerance-px", "2", "-o", "scores")
    scores = se.evaluate(
        [tifffile.imread("found/=2_edges.tif")], [rings(2)[1]], settings=se.EvaluateSettings(tolerance_px=2)
    )
    assert scores.ods > 0.9 and f"ODS {scores.ods:.4f}" in printed
    (row,) = csv.DictReader((tmp_path / "scores/images.csv").read_text("utf-8-sig").splitlines())
    assert row["image"] == "'=2_edges.tif" and iio.imread("scores/curve.png").ndim == 3
    assert "exists" in run("evaluate", "found", "test/truth", "-o", "scores", code=1)

    for split, is_seen in (("train", True), ("test", False)):
        for outcome in ("done", "already done"):
            assert outcome in run("detect", f"{split}/images", "-o", f"{split}/found", "--model", "rings.sketchedges")
        assert main(["evaluate", f"{split}/found", f"{split}/truth"]) == 0
        assert ("also trained on" in capsys.readouterr().err) == is_seen

    tifffile.imwrite("five.tif", np.ones((5, 20, 30), np.uint8), metadata={"axes": "CYX"})
    message = run("detect", "five.tif", "-o", "found", "--model", "rings.sketchedges", code=1)
    assert "2 channels" in message and "has 5" in message


def test_a_saved_folder_and_a_recipe_train_the_model_of_the_api(run, tmp_path, out):
    image, strokes = rings(0)
    strokes[:3], strokes[30:34, 30:34] = 2, 2
    write_dataset(tmp_path / "painted", Dataset(["ring"], [image], [strokes], channel_axis=0, channels=[1]))
    recipe = {"forest": {"trees": 2, "samples": 500, "features": 50, "tokens": 2, "patch": 12, "output": 4}}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    model = tmp_path / "m.sketchedges"
    run("train", tmp_path / "painted", "-o", model, "--recipe", tmp_path / "recipe.json", "--no-snap")
    run("detect", tmp_path / "painted/images", "-o", out, "--model", model)
    choices = {"recipe": se.Recipe.from_dict(recipe), "settings": se.TrainSettings(snap=False)}
    expected = se.train([image], [strokes], channel_axis=0, channels=[1], **choices)
    assert_array_equal(tifffile.imread(out / "ring_edges.tif"), se.detect_edges(image, expected, channel_axis=0).thin)


def test_evaluate_takes_soft_maps_labels_and_masks(run, tmp_path):
    labels = np.ones((40, 60), np.uint8) + (np.arange(60) >= 20)
    ridges = np.exp(-((np.arange(60) - 20) ** 2) / 18) + np.exp(-((np.arange(60) - 48) ** 2) / 18)
    soft = np.broadcast_to((255 * ridges).astype(np.uint8)[:, None], (40, 60, 3))
    for name, array in {"soft": soft, "labels": labels, "mask": np.broadcast_to(np.arange(60) < 35, (40, 60))}.items():
        iio.imwrite(tmp_path / f"{name}.png", array)
    arguments = (
        "evaluate",
        tmp_path / "soft.png",
        tmp_path / "labels.png",
        "--kind",
        "regions",
        "--thin",
        "--tolerance-px",
        2,
    )
    assert "ODS 0.66" in run(*arguments)
    assert "ODS 1.00" in run(*arguments, "--masks", tmp_path / "mask.png")


def test_evaluate_pairs_ome_names_skips_unpainted_slices_and_can_keep_to_the_painted_area(run, tmp_path):
    edges, truth = np.zeros((2, 2, 40, 60), np.uint8)
    edges[..., [10, 50]], truth[1, :, 10] = 255, 1
    for name, array in {"found/a.ome_edges.tif": edges, "truth/a.ome.tif": truth}.items():
        (tmp_path / name).parent.mkdir()
        tifffile.imwrite(tmp_path / name, array, metadata={"axes": "ZYX"})
    assert "ODS 0.66" in run("evaluate", tmp_path / "found", tmp_path / "truth")
    assert "ODS 1.00" in run("evaluate", tmp_path / "found", tmp_path / "truth", "--no-complete")


@pytest.mark.parametrize("volume", [False, True])
def test_dark_lines_are_found_as_the_bright_ones_of_the_negative(run, tmp_path, out, membranes, volume):
    stack = np.stack([rings(0)[0][1]] * 6)
    tifffile.imwrite(tmp_path / "a.tif", -stack, metadata={"axes": "ZYX"})
    se.save_model(membranes, model := tmp_path / "m.sketchedges")
    run(
        "detect", tmp_path / "a.tif", "-o", out, "-m", model, "--lines", "dark", "--probability", *["--volume"] * volume
    )
    bright = se.DetectSettings(lines="bright", volume=volume)
    right, wrong = (se.detect_edges(image, membranes, settings=bright).probability for image in (stack, -stack))
    found = tifffile.imread(out / "a_probability.tif")
    assert abs(found - right).mean() < 0.05 * abs(found - wrong).mean()


def test_evaluate_reproduces_berkeleys_own_check(run, shared_data):
    printed = run(
        "evaluate", shared_data / "bsds_bench/maps", shared_data / "bsds_bench/groundTruth", "--thresholds", 5
    )
    assert float(printed.split()[1]) == pytest.approx(0.7046, abs=0.002)
