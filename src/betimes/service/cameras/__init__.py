"""These modules keep live cameras running."""
