"""Telling the inside of objects from the background, pixel by pixel."""
