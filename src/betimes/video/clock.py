"""This checks a camera's timestamps against the arrival of its frames."""

_WINDOW_SECONDS = 1.5
_TOLERANCE = 1.25  # a network's jitter stays within this over one window
_AGREEMENT = 1.2  # a burst after a stall distorts one window, and not two alike


class ClockRate:
    """This gives the true length of a second on a camera's clock, which some get wrong by half or double."""

    def __init__(self) -> None:
        self.scale = 1.0
        self._stated = self._waited = 0.0
        self._last: float | None = None

    def note(self, stated: float, waited: float) -> None:
        """Take the step between two frames, by their timestamps and by their arrival."""
        self._stated, self._waited = self._stated + stated, self._waited + waited
        if self._waited < _WINDOW_SECONDS:
            return
        ratio, self._stated, self._waited = self._waited / self._stated, 0.0, 0.0
        if self._last and 1 / _AGREEMENT < ratio / self._last < _AGREEMENT:
            mean = (ratio + self._last) / 2
            self.scale = 1.0 if 1 / _TOLERANCE < mean < _TOLERANCE else mean
        self._last = ratio
