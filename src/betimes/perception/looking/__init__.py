"""These modules decide when to ask the appearance network what is on the floor."""
