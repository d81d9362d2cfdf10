"""These routes are the JSON API. Each names the least role that may call it."""
