"""This package holds the schema of a site's settings, and loads them."""
