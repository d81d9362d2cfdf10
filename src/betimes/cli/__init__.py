"""This package is the `betimes` command.

Each subcommand is a module with a function `command`, and its docstring is its help. Only the module that is
called for is imported, so that `--help` answers at once.
"""

import ast
import io
import logging
import os
import sys
from collections.abc import Collection
from importlib import import_module
from importlib.resources import files
from typing import Annotated

import typer

from betimes.core.errors import BetimesError, InputError

COMMANDS = (
    "demo scan why tracks index search evidence weights check train describe learn-rule usual evaluate "
    "operators compare "
    "scene scene-train scene-evaluate watch node test-alert link console incidents report "
    "learn backup restore"
).split()


def new_app(loaded: Collection[str] = COMMANDS) -> typer.Typer:
    """Return the application. A command that is not loaded is only listed."""
    app = typer.Typer(
        help="Says that a fall or another sudden event has begun, before it is over, and why.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # drawing the help in boxes would double its time
    )
    app.callback()(_options)
    for name in COMMANDS:
        stem = name.replace("-", "_")
        if name in loaded:
            module = import_module(f"{__name__}.{stem}")
            app.command(name, help=module.__doc__)(module.command)
        else:
            summary = files(__name__).joinpath(f"{stem}.py").read_text("utf-8").partition("\n")[0]
            app.command(name, help=ast.literal_eval(summary))(lambda: None)
    return app


def _tell_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("betimes"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_tell_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from betimes.cli.terminal import notice

        for line in self.format(record).splitlines():
            notice(line)


def main() -> None:
    if any("://" in argument for argument in sys.argv):
        from setproctitle import setproctitle

        setproctitle(" ".join(["betimes", *sys.argv[1:2]]))  # an address may hold a password
    logging.getLogger("betimes").addHandler(_NoticeHandler())
    logging.getLogger("betimes").setLevel(logging.INFO)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on arrays this small, its threads only spin
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        new_app([word for word in sys.argv[1:] if not word.startswith("-")][:1])()
    except (BetimesError, OSError) as error:
        from betimes.cli.terminal import complain

        if isinstance(error, OSError):
            complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        else:
            for line in error.args:
                complain(line)
        sys.exit(1 if isinstance(error, InputError) else 2)
