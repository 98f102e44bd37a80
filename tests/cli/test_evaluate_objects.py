import csv

import numpy as np

from napari_sketchedges.io.images import write_image


def test_evaluate_scores_the_regions_among_the_results(run, tmp_path):
    truth = np.repeat(np.array([[1, 2, 3, 0]] * 10, np.uint8), 10, axis=1)
    found = np.repeat(np.array([[1, 2, 2, 3]] * 10, np.uint8), 10, axis=1)
    for name, array in {"found/a_regions.tif": found, "found/a_edges.tif": 0 * found, "truth/a.png": truth}.items():
        write_image(tmp_path / name, array)
    command = "evaluate", tmp_path / "found", tmp_path / "truth", "--objects"
    assert "F1 0.333 at IoU 0.5" in run(*command, "-o", tmp_path)
    (row,) = csv.DictReader((tmp_path / "object_scores.csv").read_text("utf-8-sig").splitlines())
    assert (row["image"], row["found"], row["merges"]) == ("a_regions.tif", "3", "1")
    assert "F1 0.400 at IoU 0.7" in run(*command, "--no-complete", "--iou", "0.7")
