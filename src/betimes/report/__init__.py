"""Annotated video, plots and HTML."""
