"""Every option, declared once. Nothing here imports NumPy, so that `--help` is quick."""
