"""The pipeline on one block of normalised pixels: channels, forest, suppression and booster."""

from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from ...core.arrays import FloatImage, Window
from ...core.image.colour import to_luv
from ...core.progress import Progress
from ...core.thinning.nms import NMS_REACH, find_crests
from ...core.threads import thread_count, together
from ...core.tiling import fill_by_tiles, halved, shape_of, with_halo, within
from ..edgels.booster import Booster, booster_reach, edgel_reach, feature_area_reach
from ..edgels.description import EdgelFeatures, describe_edgels
from ..edgels.readout import area_read, with_readout
from ..interior.classifier import interior_reach
from ..model import Model
from ..pretrained.network import load_network
from ..pretrained.windows import Picture, TokenGrid
from ..tokens.maps import ALIGNMENT, fuse_maps, fusing_reach, map_reach, scale_maps

FAINTEST_EDGE = 0.01
"""Fainter crests are left out of the thin map. It is the lowest threshold at which edges are scored."""
_MIN_OWN_SHARE = 0.35
"""An edgel whose score is under this share of the dense map there lies on a stronger one's flank, and is no crest."""
_HALOS_A_TILE = 16
"""With tiles this many halos wide, about a quarter of the work is done twice."""
_WIDEST_TILE, _WIDEST_SPARSE_TILE, _WIDEST_TILE_OF_MANY_CHANNELS = 1536, 2048, 512
"""These keep a thread under a gigabyte. A sparse model scores only some of its edgels, and holds fewer features."""
_FEW_CHANNELS, _SPARSE_STRIDE = 4, 4


def reach(model: Model) -> int:
    """How far from a pixel the image can change the result: the halo that a tile needs."""
    forest = map_reach(model.recipe) + NMS_REACH
    edges = booster_reach(model.recipe, forest) if model.recipe.booster else forest
    return max(edges, interior_reach(model.recipe.interior) if model.recipe.interior else 0)


def tile_side(model: Model) -> int:
    """The side of a tile that suits a model and its bases, in its own pixels."""

    def widest(layer: Model) -> int:
        booster = layer.recipe.booster
        if layer.input.count > _FEW_CHANNELS:
            return _WIDEST_TILE_OF_MANY_CHANNELS
        is_sparse = booster and booster.stride >= _SPARSE_STRIDE and not layer.interior
        return _WIDEST_SPARSE_TILE if is_sparse else _WIDEST_TILE

    return min(_HALOS_A_TILE * max(map(reach, model.layers)), *map(widest, model.layers))


def map_count(model: Model) -> int:
    """How many of the maps of `Edges` a model gives."""
    return 2 + max(layer.recipe.interior.maps if layer.recipe.interior else 0 for layer in model.layers)


def load_networks(model: Model, progress: Progress) -> None:
    """Load any network that the model reads. `predict` would too, but its download could not be seen or cancelled."""
    for settings in filter(None, (layer.recipe.pretrained for layer in model.layers)):
        load_network(settings.layers, progress)


def predict(model: Model, pixels: FloatImage, wanted: Window, picture: Picture | None = None) -> list[FloatImage]:
    """Return the maps of the part of a block that is `wanted`, in the order of `Edges.maps`. It needs a halo.

    A pretrained network sees further than any halo, and reads the `picture` that the block is a part of.
    """
    maps = list(_predict_edges(model, pixels, wanted, picture or Picture.of(pixels)))
    if model.interior and model.recipe.interior:
        maps += model.interior.predict(to_luv(pixels) if model.input.colour else pixels, model.recipe.interior, wanted)
    return maps


def _predict_edges(model: Model, pixels: FloatImage, wanted: Window, picture: Picture) -> tuple[FloatImage, FloatImage]:
    booster, settings = model.booster, model.recipe.booster
    if booster is None or settings is None:
        return _predict_with_forest(model, pixels, wanted)
    shape = pixels.shape[1:]
    area = with_halo(wanted, feature_area_reach(model.recipe), shape, ALIGNMENT)
    window = within(with_halo(wanted, edgel_reach(settings), shape), area)
    described = _describe(model, booster, pixels, area, window, picture)
    if described is None:
        return np.zeros(shape_of(wanted), np.float32), np.zeros(shape_of(wanted), np.float32)
    edgels, scores = described.edgels, booster.probability(described, settings)
    probability = edgels.spread(scores)
    crests = edgels.read(probability)
    thin = edgels.draw(crests * ((crests >= FAINTEST_EDGE) & (scores >= _MIN_OWN_SHARE * crests)))
    return probability[within(wanted, area)], thin[within(wanted, area)]


def _describe(
    model: Model, booster: Booster, pixels: FloatImage, area: Window, window: Window, picture: Picture
) -> EdgelFeatures | None:
    """Describe the edgels in a window of an area. The network needs nothing from the forest, and runs meanwhile."""
    recipe, readout = model.recipe, booster.readout
    learnt = booster.channels, booster.projection, booster.pursuit
    describe = partial(describe_edgels, pixels, model.input.colour, model.forest, recipe, *learnt, area, window)
    if readout is None or recipe.pretrained is None:
        return describe()
    origin = tuple(start + span.start for start, span in zip(picture.origin, area, strict=True))
    grid = TokenGrid(replace(picture, origin=origin), booster.channels, recipe.pretrained)
    tokens = area_read(grid, window)
    described, *windows = together(describe, *(partial(readout.of_window, grid, one) for one in grid.windows(tokens)))
    return described and with_readout(
        described, readout.features(grid, tokens, windows, described.anchors.edgels), grid.settings
    )


def _predict_with_forest(model: Model, pixels: FloatImage, wanted: Window) -> tuple[FloatImage, FloatImage]:
    """Run the forest, then fuse and suppress in one band of rows for each thread."""
    recipe, halo = model.recipe, fusing_reach(model.recipe) + NMS_REACH
    image = to_luv(pixels) if model.input.colour else pixels
    area = with_halo(wanted, halo, pixels.shape[1:], ALIGNMENT)
    maps = scale_maps(model.forest, image, model.input.colour, recipe, area)

    def finish(band: Window) -> list[FloatImage]:
        around = with_halo(band, halo, pixels.shape[1:], 2 ** len(maps))
        parts = [values[halved(within(around, area), level)] for level, values in enumerate(maps)]
        dense = model.forest.probability(fuse_maps(parts, image[:, *around], recipe))
        crests = find_crests(dense, FAINTEST_EDGE, recipe.forest.junctions)[0]
        return [values[within(band, around)] for values in (dense, dense * crests)]

    rows, columns = shape_of(wanted)
    probability, thin = np.empty((2, rows, columns), np.float32)
    fill_by_tiles([probability, thin], finish, wanted, (ceil(rows / thread_count()), columns))
    return probability, thin
