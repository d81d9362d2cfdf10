"""These limits are far above real use, so that an absurd input is refused at once. See docs/limits.md."""

FRAME_PIXELS = 8192 * 4320
PEOPLE = 300  # in one frame
TEXT_BYTES = 256_000_000  # of settings, labels, models and track files
TRACK_FRAMES = 20_000_000
RULE_NESTING = 40
RULE_CHARACTERS = 2000


def oversize(width: int, height: int) -> str | None:
    is_over = width * height > FRAME_PIXELS
    return (
        f"frames of {width} x {height} are over the limit of {FRAME_PIXELS / 1e6:.0f} megapixels"
        if is_over
        else None
    )


def overcrowded(people: int) -> str | None:
    return f"{people} people in view are over the limit of {PEOPLE}" if people > PEOPLE else None
