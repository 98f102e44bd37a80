"""Everything inside napari. Only this package imports napari, magicgui or Qt."""
