"""A long job tells whoever started it how far it has got, and which of its inputs failed."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from betimes.core.errors import InputError

Item = TypeVar("Item")


class Progress:
    """This is how a job runs for a program: in silence, and only if all of its input can be read."""

    may_start_processes = False  # each would run the caller's script again, unless that guards against it

    def gathered(self, description: str, total: int, items: Iterable[Item]) -> list[Item]:
        return list(items)

    def failed(self, errors: Sequence[InputError]) -> None:
        if errors:
            raise InputError(*(line for error in errors for line in error.args))


QUIET = Progress()
