"""Run each of these from the repository's root, as `python -m benchmarks.NAME`."""
