"""The pipeline on one block of normalised pixels: channels, forest, suppression and booster."""

import numpy as np

from .arrays import FloatImage, Window
from .colour import to_luv
from .edgels.booster import Scene, booster_reach, descriptor_planes, edgel_reach
from .edgels.candidates import find_candidates
from .model import Model
from .nms import NMS_REACH, find_crests
from .tiling import with_halo
from .tokens.maps import fuse_maps, map_reach, scale_maps

ALIGNMENT = 32
"""Blocks start on a multiple of this, the period of the coarsest grid of any stage."""
FAINTEST_EDGE = 0.01


def reach(model: Model) -> int:
    """How far from a pixel the image can change the result: the halo that a tile needs."""
    forest = map_reach(model.recipe) + NMS_REACH
    return booster_reach(model.recipe.booster, forest) if model.recipe.booster else forest


def predict(model: Model, pixels: FloatImage, wanted: Window) -> tuple[FloatImage, FloatImage]:
    """Return the block's probability and thin maps. They are right inside `wanted`, given a halo round it."""
    recipe, is_colour, booster = model.recipe, model.input.colour, model.booster
    image = to_luv(pixels) if is_colour else pixels
    maps = scale_maps(model.forest, image, is_colour, recipe)
    probability = model.forest.probability(fuse_maps(maps, image, recipe))
    if booster is None or recipe.booster is None:
        return probability, probability * find_crests(probability, FAINTEST_EDGE)[0]

    edgels = find_candidates(probability, image)
    edgels = edgels[edgels.inside(with_halo(wanted, edgel_reach(recipe.booster), edgels.shape))]
    if not len(edgels):
        return np.zeros_like(probability), np.zeros_like(probability)
    scene = Scene.of(edgels, edgels.read(probability), maps, image[booster.channels], is_colour, recipe.booster)
    if recipe.booster.directions:
        scene = scene.with_descriptors(descriptor_planes(pixels, is_colour, booster.channels), booster.projection)
    probability = edgels.spread(booster.score(scene, recipe.booster))
    crests = edgels.read(probability)
    return probability, edgels.draw(np.where(crests >= FAINTEST_EDGE, crests, 0))
