"""These modules read track files, and save and load observations."""
