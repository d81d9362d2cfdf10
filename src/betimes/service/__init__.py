"""Live cameras, the store, outputs and the web console."""
