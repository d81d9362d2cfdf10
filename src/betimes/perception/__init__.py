"""Perception turns frames into observations."""
