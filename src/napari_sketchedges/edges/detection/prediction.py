"""The pipeline on one block of normalised pixels: channels, forest, suppression and booster."""

from functools import partial
from math import ceil

import numpy as np

from ...core.arrays import FloatImage, Window
from ...core.image.colour import to_luv
from ...core.progress import Progress
from ...core.thinning.nms import NMS_REACH, find_crests
from ...core.threads import thread_count, together
from ...core.tiling import fill_by_tiles, whole, with_halo, within
from ..edgels.booster import Booster, booster_reach, edgel_reach
from ..edgels.description import EdgelFeatures, describe_edgels
from ..edgels.readout import area_read, with_readout
from ..interior.classifier import interior_reach
from ..model import Model
from ..pretrained.network import load_network
from ..pretrained.windows import Picture, TokenGrid
from ..tokens.maps import fuse_maps, fusing_reach, map_reach, scale_maps

ALIGNMENT = 32
"""Blocks start on a multiple of this, the period of the coarsest grid of any stage."""
FAINTEST_EDGE = 0.01
"""Fainter crests are left out of the thin map. It is the lowest threshold at which edges are scored."""
_MIN_OWN_SHARE = 0.35
"""An edgel whose score is under this share of the dense map there lies on a stronger one's flank, and is no crest."""


def reach(model: Model) -> int:
    """How far from a pixel the image can change the result: the halo that a tile needs."""
    forest = map_reach(model.recipe) + NMS_REACH
    edges = booster_reach(model.recipe.booster, forest, model.recipe.forest.octaves) if model.recipe.booster else forest
    return max(edges, interior_reach(model.recipe.interior) if model.recipe.interior else 0)


def map_count(model: Model) -> int:
    """How many of the maps of `Edges` a model gives."""
    return 2 + max(layer.recipe.interior.maps if layer.recipe.interior else 0 for layer in model.layers)


def load_networks(model: Model, progress: Progress) -> None:
    """Load any network that the model reads. `predict` would too, but its download could not be seen or cancelled."""
    for settings in filter(None, (layer.recipe.pretrained for layer in model.layers)):
        load_network(settings.layers, progress)


def predict(model: Model, pixels: FloatImage, wanted: Window, picture: Picture | None = None) -> list[FloatImage]:
    """Return the block's maps, in the order of `Edges.maps`. They are right inside `wanted`, given a halo round it.

    A pretrained network sees further than any halo, and reads the `picture` that the block is a part of.
    """
    maps = list(_predict_edges(model, pixels, wanted, picture or Picture.of(pixels)))
    if model.interior and model.recipe.interior:
        maps += model.interior.predict(to_luv(pixels) if model.input.colour else pixels, model.recipe.interior, wanted)
    return maps


def _predict_edges(model: Model, pixels: FloatImage, wanted: Window, picture: Picture) -> tuple[FloatImage, FloatImage]:
    booster, settings = model.booster, model.recipe.booster
    if booster is None or settings is None:
        return _predict_with_forest(model, pixels)
    around = with_halo(wanted, edgel_reach(settings), pixels.shape[1:])
    described = _describe(model, booster, pixels, around, picture)
    if described is None:
        return np.zeros(pixels.shape[1:], np.float32), np.zeros(pixels.shape[1:], np.float32)
    edgels, scores = described.edgels, booster.probability(described, settings)
    probability = edgels.spread(scores)
    crests = edgels.read(probability)
    return probability, edgels.draw(crests * ((crests >= FAINTEST_EDGE) & (scores >= _MIN_OWN_SHARE * crests)))


def _describe(
    model: Model, booster: Booster, pixels: FloatImage, window: Window, picture: Picture
) -> EdgelFeatures | None:
    """Describe the edgels in a window. The network runs meanwhile, since it needs nothing from the forest."""
    recipe, readout = model.recipe, booster.readout
    describe = partial(
        describe_edgels, pixels, model.input.colour, model.forest, recipe, booster.channels, booster.projection, window
    )
    if readout is None or recipe.pretrained is None:
        return describe()
    grid = TokenGrid(picture, booster.channels, recipe.pretrained)
    area = area_read(grid, window)
    described, *windows = together(describe, *(partial(readout.of_window, grid, one) for one in grid.windows(area)))
    return described and with_readout(described, readout.features(grid, area, windows, described.edgels), grid.settings)


def _predict_with_forest(model: Model, pixels: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Run the forest, then fuse and suppress in one band of rows for each thread."""
    recipe, shape = model.recipe, pixels.shape[1:]
    image = to_luv(pixels) if model.input.colour else pixels
    maps = scale_maps(model.forest, image, model.input.colour, recipe)

    def finish(band: Window) -> list[FloatImage]:
        around = with_halo(band, fusing_reach(recipe) + NMS_REACH, shape, 2 ** len(maps))
        rows = around[0]
        parts = [level[rows.start // 2**index : ceil(rows.stop / 2**index)] for index, level in enumerate(maps)]
        dense = model.forest.probability(fuse_maps(parts, image[:, rows], recipe))
        crests = find_crests(dense, FAINTEST_EDGE, recipe.forest.junctions)[0]
        return [values[within(band, around)] for values in (dense, dense * crests)]

    probability, thin = np.empty((2, *shape), np.float32)
    fill_by_tiles([probability, thin], finish, whole(shape), (ceil(shape[0] / thread_count()), shape[1]))
    return probability, thin
