"""These modules serve the console and its API."""
