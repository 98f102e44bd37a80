"""What every room stands on: errors, progress, threads, tiles, settings and plain image operations."""
