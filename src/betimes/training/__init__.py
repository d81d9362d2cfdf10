"""These modules fit models to labelled clips."""
