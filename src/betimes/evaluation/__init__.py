"""These modules score models against labels, and compare them with published methods."""
