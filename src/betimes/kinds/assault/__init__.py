"""This package holds what is particular to assaults."""
