"""A dock for each step of the work."""
