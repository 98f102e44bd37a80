"""The pipeline on one block of normalised pixels: channels, forest, suppression and booster."""

import numpy as np

from ...core.arrays import FloatImage, Window
from ...core.image.colour import to_luv
from ...core.thinning.nms import NMS_REACH, find_crests
from ...core.threads import in_bands, together
from ...core.tiling import with_halo
from ..edgels.appearance import Appearance
from ..edgels.booster import Scene, booster_reach, descriptor_planes, edgel_reach
from ..edgels.candidates import Edgels, find_candidates
from ..model import Model
from ..tokens.maps import fuse_maps, fusing_reach, map_reach, scale_maps

ALIGNMENT = 32
"""Blocks start on a multiple of this, the period of the coarsest grid of any stage."""
FAINTEST_EDGE = 0.01
_OUTSHONE = 0.35


def reach(model: Model) -> int:
    """How far from a pixel the image can change the result: the halo that a tile needs."""
    forest = map_reach(model.recipe) + NMS_REACH
    return booster_reach(model.recipe.booster, forest, model.recipe.forest.octaves) if model.recipe.booster else forest


def predict(model: Model, pixels: FloatImage, wanted: Window) -> tuple[FloatImage, FloatImage]:
    """Return the block's probability and thin maps. They are right inside `wanted`, given a halo round it."""
    recipe, is_colour = model.recipe, model.input.colour
    booster, settings = model.booster, recipe.booster
    image = to_luv(pixels) if is_colour else pixels
    maps = scale_maps(model.forest, image, is_colour, recipe)
    if booster is None or settings is None:
        return _finish_forest(model, maps, image)

    def candidates() -> tuple[Edgels, FloatImage]:
        probability = model.forest.probability(fuse_maps(maps, image, recipe))
        found = find_candidates(probability, image, settings.floor, recipe.forest.junctions)
        found = found[found.inside(with_halo(wanted, edgel_reach(settings), found.shape))]
        return found, found.read(probability)

    planes, (edgels, strength), appearance = together(
        lambda: descriptor_planes(pixels, is_colour, booster.channels) if settings.directions else None,
        candidates,
        lambda: Appearance.of(image[booster.channels], is_colour, settings.context),
    )
    if not len(edgels):
        return edgels.draw(strength), edgels.draw(strength)
    scene = Scene.of(edgels, strength, maps, appearance, settings)
    scores = booster.score(scene.with_descriptors(planes, booster.projection) if planes else scene, settings)
    probability = edgels.spread(scores)
    crests = edgels.read(probability)
    # An edgel that is lost in the flank of a much stronger one is no crest.
    return probability, edgels.draw(crests * ((crests >= FAINTEST_EDGE) & (scores >= _OUTSHONE * crests)))


def _finish_forest(model: Model, maps: list[FloatImage], image: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Fuse and suppress, a band of rows a thread."""
    probability, thin = np.empty((2, *image.shape[1:]), np.float32)
    halo = fusing_reach(model.recipe) + NMS_REACH

    def finish(start: int, stop: int) -> None:
        (rows,) = with_halo((slice(start, stop),), halo, thin.shape[:1], 2 ** len(maps))
        parts = [level[rows.start >> index : -(-rows.stop >> index)] for index, level in enumerate(maps)]
        band = model.forest.probability(fuse_maps(parts, image[:, rows], model.recipe))
        own = slice(start - rows.start, stop - rows.start)
        crests = find_crests(band, FAINTEST_EDGE, model.recipe.forest.junctions)[0]
        probability[start:stop], thin[start:stop] = band[own], band[own] * crests[own]

    in_bands(finish, len(thin))
    return probability, thin
