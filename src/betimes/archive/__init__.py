"""This package watches recordings once, and then answers questions from what it saw."""
