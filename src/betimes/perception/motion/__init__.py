"""These modules find the foreground, the optical flow and changes of view."""
