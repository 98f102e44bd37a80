"""The part of a model that says whether a wall between two regions is real."""
