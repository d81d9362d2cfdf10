"""This package plans what runs on a camera, and takes each frame through to its alerts."""
