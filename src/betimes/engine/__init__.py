"""The engine turns cues into evidence, and evidence into incidents. It names no kind of event."""
