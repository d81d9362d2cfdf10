"""These are the errors that a user can mend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from traceback import extract_tb


class BetimesError(Exception):
    """The user can mend this fault. Each argument is one line that names a cause."""

    def __str__(self) -> str:
        return "; ".join(self.args)


class InputError(BetimesError):
    """One video could not be read; the others still can."""


@contextmanager
def failing_alone(source: object) -> Iterator[None]:
    """Turn an unexpected exception into a one-line error of this source, so that the others go on."""
    try:
        yield
    except BetimesError:
        raise
    except Exception as error:
        where = extract_tb(error.__traceback__)[-1]
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"{source}: failed with {cause} (at {Path(where.filename).name}:{where.lineno})"
        ) from error


on_fault: ContextVar[Callable[[str, Exception], None] | None] = ContextVar("on_fault", default=None)


class isolated:
    """Where a thread has set `on_fault`, a fault in this block goes there, and the rest goes on."""

    __slots__ = ("_part",)

    def __init__(self, part: str) -> None:
        self._part = part

    def __enter__(self) -> None:
        """It only matters how the block ends."""

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, Exception) or not (report := on_fault.get()):
            return False
        report(self._part, error)
        return True
