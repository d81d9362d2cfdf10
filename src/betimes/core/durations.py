"""This puts a length of time into words."""

_UNITS = ("day", 86_400), ("hour", 3600), ("minute", 60)


def in_words(seconds: float) -> str:
    """Return it in the largest unit of which it holds two."""
    unit, length = next((each for each in _UNITS if seconds >= 2 * each[1]), ("second", 1))
    count = round(seconds / length)
    return f"{count} {unit}" if count == 1 else f"{count} {unit}s"
