"""The rule language: from the text that users write to degrees at every frame."""
