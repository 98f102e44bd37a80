"""Rebuild the weights of `suggest_model`: `python -m benchmarks.models.suggestion`.

It learns from BSDS500's `train`, the nuclei's `train` and both generators, and from no real image of membranes.
"""

import json
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter, zoom
from sklearn.linear_model import LogisticRegression

from napari_sketchedges.core.arrays import Array
from napari_sketchedges.core.image.intensity import scale_image
from napari_sketchedges.core.image.looks import describe_looks
from napari_sketchedges.edges.suggestion import WEIGHTS_FILE
from napari_sketchedges.synthetic import generate_cells, generate_objects

from ..common import load_bsds, load_nuclei

ENLARGED_SHARE = 0.25


def examples(rng: np.random.Generator) -> Iterator[tuple[str, Array]]:
    for photograph in load_bsds("train")[0]:
        side = rng.integers(200, 321)
        top, left = (rng.integers(size - side + 1) for size in photograph.shape[:2])
        yield "accurate", photograph
        yield "accurate", photograph[top : top + side, left : left + side].mean(axis=-1)
    yield from (("membranes", generate_cells(seed).image) for seed in range(400))
    # Shrunk, these are clean sheets of small cells, which look most like packed objects.
    for seed in range(500, 750):
        sheet = generate_cells(seed, style="fluorescence").image
        yield "membranes", zoom(gaussian_filter(sheet, 0.8), rng.uniform(0.45, 0.8), order=1)
    yield from (("objects", generate_objects(seed).image) for seed in range(350))
    yield from (("objects", image) for image in load_nuclei("train")[0][::2])


def main() -> None:
    rng, names, rows = np.random.default_rng(0), [], []
    for name, image in examples(rng):
        if image.ndim == 2 and rng.random() < ENLARGED_SHARE:
            image = zoom(image.astype(np.float32), rng.uniform(1.3, 2.2), order=2)
        if (looks := describe_looks(scale_image(image))) is not None:
            names.append(name)
            rows.append(looks)
    mean, spread = np.mean(rows, axis=0), np.std(rows, axis=0)
    fitted = LogisticRegression(C=0.1, max_iter=1000).fit((rows - mean) / spread, names)
    weights = fitted.coef_ / spread
    table = np.column_stack([weights, fitted.intercept_ - weights @ mean]).round(4)
    WEIGHTS_FILE.write_text(json.dumps(dict(zip(fitted.classes_, table.tolist(), strict=True))) + "\n")


if __name__ == "__main__":
    main()
