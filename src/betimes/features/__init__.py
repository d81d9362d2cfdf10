"""Features turn observations into named cues, in body heights and seconds."""
