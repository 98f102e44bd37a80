"""The detector: its two stages, the model and its file, detection and training."""
