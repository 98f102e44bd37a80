"""Reading the records of 0.1.0, which have format 1. These values describe that release, and never change."""

from typing import Any

DEFAULTS = {
    **{"axes": "", "channel_axis": None, "channels": None, "spacing": None},
    **{"scale": 1.0, "volume": False, "lines": "auto"},
    **{"threshold": 0.1, "gap": 15.0, "bending": 5.0, "open_cost": 35.0, "stop": 0.85, "tolerance": 2.0},
    **{"strongest": 0, "min_length": 0.0, "closed_only": False},
    **{"merge": 0.4, "min_size": 25},
}
BUNDLED = {
    "8d7ba1740742a2124978368d3cb739ecda1861e01f1e5065c1d056bc816b1812": "accurate",
    "26d32edecf7f3c0c78fe08f6ed981a5eb1cb3ed3ef6b80f6c561aceaa2017aa0": "fast",
    "d7d54c4bae3e6a6d51a08494e942a2dd311e2127c4ca6c2e74f88e2c8f2567c6": "membranes",
}
HASHED_FIELDS = {
    "": "recipe input forest booster threshold",
    "recipe": "channels forest booster also_grey either_polarity",
    "recipe.channels": "shrink normalise ridges",
    "recipe.forest": "patch cells cell tokens off_centre output focus shapes stride trees alternate samples features "
    "tries leaf octaves coarse_share sharpen blur junctions orientations",
    "recipe.booster": "directions scales floor passes rounds depth shrinkage cap rows tries smoothing orientations "
    "tolerance",
    "input": "count colour channels",
    "forest": "trees strength shape shapes tokens typical",
    "forest.trees": "feature threshold sizes",
    "booster": "trees values calibration channels projection",
    "booster.trees": "feature threshold sizes",
    "booster.projection": "weights scale offset",
}
"""For each part of a `Model`, the fields that make up its digest, in order."""
UNHASHED_FIELDS = {"": "title description provenance", "recipe.booster": "projection context"}


def migrated(entry: dict[str, Any]) -> dict[str, Any]:
    """Give an entry what format 2 adds."""
    settings, model = entry["settings"], entry["model"]
    return entry | {
        "model": model | {"bundled": BUNDLED.get(model["digest"])},
        "chosen": [name for name, value in settings.items() if value != DEFAULTS[name]],
        "used": {"scale": settings["scale"]},
    }
