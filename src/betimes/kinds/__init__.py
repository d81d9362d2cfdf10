"""This package says which kinds of event there are, and how each is put together."""
