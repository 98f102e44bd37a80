"""Scripts that measure the product and rebuild its models. Run each as `python -m benchmarks.NAME`."""
