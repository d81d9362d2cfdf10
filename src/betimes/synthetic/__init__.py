"""A jointed figure, for the demo and for practice falls seen from every side."""
