"""Fitting a model to annotated images."""
