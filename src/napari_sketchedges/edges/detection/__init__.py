"""Applying a model to an image."""
