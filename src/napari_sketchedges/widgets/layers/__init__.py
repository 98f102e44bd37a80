"""To and from napari's layers."""
