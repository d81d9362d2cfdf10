"""Each way for a message to leave the machine."""
