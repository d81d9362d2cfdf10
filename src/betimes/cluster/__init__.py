"""Run on many machines, through Ray. One machine needs none of this."""
