"""These cues describe the view as a whole, its zones and its traffic."""
