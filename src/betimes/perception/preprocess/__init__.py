"""These modules prepare a frame before any network sees it."""
