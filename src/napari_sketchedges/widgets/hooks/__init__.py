"""What napari calls: readers, writers and samples."""
