"""This package holds the names that `betimes` offers to Python programs."""
