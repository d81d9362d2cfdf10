"""These modules tell people and other systems of incidents."""
