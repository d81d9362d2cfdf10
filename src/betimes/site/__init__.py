"""A site's cameras, zones, rules and settings."""
