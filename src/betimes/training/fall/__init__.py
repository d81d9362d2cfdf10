"""These modules fit the fall model, and correct it for one site."""
