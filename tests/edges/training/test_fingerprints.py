from dataclasses import replace

import dask.array as da
import numpy as np

import napari_sketchedges as se
from napari_sketchedges.core.image.planes import as_planes
from napari_sketchedges.edges.model import Base
from napari_sketchedges.edges.training.fingerprints import PROVENANCE_KEY, fingerprint_planes, was_trained_on

MOVIE = np.random.default_rng(0).integers(0, 256, (3, 2, 40, 600), np.uint8)
PLANE = [np.s_[:1, :1]]


def model_with(provenance):
    return replace(se.load_model("fast"), provenance=provenance)


def test_a_plane_is_known_by_its_values_however_it_is_stored():
    found = fingerprint_planes(as_planes(MOVIE, 1, [1]), [np.s_[2:3, :5, :5], np.s_[2:3, 9:20, :5]])
    assert len(found) == 1
    seen = model_with({PROVENANCE_KEY: found})
    assert was_trained_on(replace(model_with({}), base=Base(model=seen)), as_planes(MOVIE[2, 1]), PLANE)
    assert was_trained_on(seen, as_planes(MOVIE[2, 1].astype(">u2")), PLANE)
    assert was_trained_on(seen, as_planes(da.from_array(MOVIE[2]), 0), PLANE)
    assert not was_trained_on(seen, as_planes(MOVIE[2, 0]), PLANE)
    assert not was_trained_on(seen, as_planes(MOVIE, 1), [np.s_[0:1, :1, :1], np.s_[1:2, :1, :1]])


def test_a_blank_channel_does_not_make_two_images_the_same():
    first, second = (as_planes(np.stack([0 * frame[0], frame[1]]), 0) for frame in MOVIE[:2])
    seen = model_with({PROVENANCE_KEY: fingerprint_planes(first, PLANE)})
    assert was_trained_on(seen, first, PLANE) and not was_trained_on(seen, second, PLANE)


def test_a_model_without_fingerprints_knows_nothing():
    assert not any(
        was_trained_on(model_with(found), as_planes(MOVIE[0, 0]), PLANE) for found in ({}, {PROVENANCE_KEY: 3})
    )
