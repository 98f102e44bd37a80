"""Merging by what a classifier makes of each wall and its two regions. The classifier is a part of a model."""
