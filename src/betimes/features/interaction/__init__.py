"""These cues describe what passes between people, or people and objects."""
