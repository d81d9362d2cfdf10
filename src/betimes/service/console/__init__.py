"""The web console and the API behind it."""
