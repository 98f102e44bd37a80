"""Sketch Tokens: a random forest that recognises patches of boundary."""
