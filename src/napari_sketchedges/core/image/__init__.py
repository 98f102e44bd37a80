"""Taking an image in, and the filters that every stage shares."""
