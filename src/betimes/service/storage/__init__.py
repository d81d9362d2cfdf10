"""These modules keep incidents, their files and waiting messages."""
