"""The errors that a user can mend."""


class BetimesError(Exception):
    """A fault that the user can mend. Each argument is one line that names a cause."""

    def __str__(self) -> str:
        return "; ".join(self.args)


class InputError(BetimesError):
    """One video could not be read; the others still can."""
