"""The thesis's perception follows silhouettes, and needs no neural weights."""
