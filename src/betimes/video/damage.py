"""This keeps the spans of a recording that could not be read."""

_MOST_TOLD, _JOINED_SECONDS = 5, 0.5


class Damage:
    """This collects those spans while a recording is read."""

    def __init__(self) -> None:
        self._spans: list[tuple[float, float]] = []
        self._good_until = 0.0
        self.is_open = False

    def begin(self) -> None:
        self.is_open = True

    def resume(self, time: float) -> None:
        """A sound frame has this time."""
        if self.is_open:
            joins = self._spans and self._good_until - self._spans[-1][1] < _JOINED_SECONDS
            self._spans.append((self._spans.pop()[0] if joins else self._good_until, time))
        self._good_until, self.is_open = time, False

    def told(self, duration: float | None) -> str:
        """With an open span taken to run to the end. Empty if there was no damage."""
        spans = [f"from {start:.1f} s to {end:.1f} s" for start, end in self._spans[:_MOST_TOLD]]
        if len(self._spans) > _MOST_TOLD:
            spans.append(f"in {len(self._spans) - _MOST_TOLD} more places")
        parts = [f"damaged: unreadable {', '.join(spans)}; the rest was read"] if spans else []
        if self.is_open:
            parts.append(
                f"truncated: ends at {self._good_until:.1f} s" + (f" of {duration:.1f} s" if duration else "")
            )
        return "; ".join(parts)
