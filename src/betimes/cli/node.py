"""Lend this machine to a cluster, until stopped."""

from typing import Annotated

import typer

from betimes.cluster.joining import run_node


def command(
    head: Annotated[
        str | None,
        typer.Argument(metavar="[HOST:PORT]", help="The head to join. Without it, this is the head."),
    ] = None,
    host: Annotated[str, typer.Option(help="This machine's address, as the others reach it.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The head's port.")] = 6379,
    cores: Annotated[int | None, typer.Option(min=0, help="How many to lend.", show_default="all")] = None,
) -> None:
    raise typer.Exit(run_node(head, host, port, cores))
