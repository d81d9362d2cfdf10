"""Make a new store from a backup."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli.terminal import say
from betimes.service.storage.backup import restore


def command(
    backup: Annotated[Path, typer.Argument(metavar="FILE.zip", help="A file that `betimes backup` wrote.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="STORE", help="A new or empty folder.")],
) -> None:
    restore(backup, out)
    say(
        f"Restored {out}, with its settings inside. To watch with them: betimes watch {shlex.quote(str(out))}"
    )
