"""These modules find furniture, and objects that have been put down."""
