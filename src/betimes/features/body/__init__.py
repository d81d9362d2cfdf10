"""These cues describe one person."""
