"""These modules follow people and vehicles, and decide when each network runs."""
