"""This package holds what is particular to falls."""

FALL = "fall"
