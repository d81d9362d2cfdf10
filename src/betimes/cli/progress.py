"""At the terminal, a long job shows a bar, names each input that fails, and goes on with the rest."""

from collections.abc import Iterable, Sequence

from betimes.cli.terminal import ProgressBar, complain
from betimes.core.errors import InputError
from betimes.core.progress import Item, Progress


class _Terminal(Progress):
    may_start_processes = True

    def gathered(self, description: str, total: int, items: Iterable[Item]) -> list[Item]:
        done = []
        with ProgressBar() as progress:
            progress.begin(description, total)
            for item in items:
                done.append(item)
                progress.reach(len(done))
        return done

    def failed(self, errors: Sequence[InputError]) -> None:
        for error in errors:
            complain(error)


TERMINAL = _Terminal()
