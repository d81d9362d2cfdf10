"""Labels, fitting and evaluation."""
