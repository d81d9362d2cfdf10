"""Results go to standard output; progress, notices and errors to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

# File names and labels are shown as they are, never read as markup.
_results = Console(markup=False, emoji=False, highlight=False)
_notices = Console(markup=False, emoji=False, highlight=False, stderr=True)
_PIPE_WIDTH = 160
STAGE_STYLES = {"early": "yellow", "confirmed": "bold red"}


def _printable(text: object) -> str:
    """A file's name may hold a newline, a terminal's control codes, or bytes that are no text."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], str(text))


def say(text: str = "", style: str | None = None) -> None:
    _results.print(_printable(text), style=style, soft_wrap=True)


def say_json(fields: Mapping[str, object]) -> None:
    print(json.dumps(fields), file=_results.file, flush=True)


def keep_results_apart() -> None:
    """From now on, what a library prints goes with the notices."""
    _results.file, sys.stdout = sys.stdout, sys.stderr


def heading(text: str) -> None:
    say()
    say(text, "bold")


def notice(text: str) -> None:
    _notices.print(_printable(text), soft_wrap=True)


def complain(error: object) -> None:
    _notices.print(f"error: {_printable(error)}", style="red", soft_wrap=True)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], styles: Sequence[str | None] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(_printable(name), overflow="fold")
    for at, row in enumerate(rows):
        table.add_row(*map(_printable, row), style=styles[at] if styles else None)
    if not _results.is_terminal:
        _results.width = _PIPE_WIDTH
    _results.print(table)


class ProgressBar(Progress):
    """The bar shows one task at a time, and only on a terminal."""

    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        super().__init__(
            *columns,
            console=_notices,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=_results.is_terminal,
            disable=not _notices.is_terminal,
        )

    def begin(self, description: str, total: float | None) -> None:
        for task in self.task_ids:
            self.remove_task(task)
        self.add_task(_printable(description), total=total)

    def reach(self, done: float) -> None:
        self.update(self.task_ids[0], completed=done)
