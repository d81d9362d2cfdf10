"""Observations to named measurements. Distances are in body heights, times in seconds."""
