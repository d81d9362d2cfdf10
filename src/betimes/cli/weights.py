"""Fetch the networks' weights now, for a machine that will be offline."""

from collections.abc import Sequence
from typing import Annotated

import typer

from betimes.cli.terminal import complain, say
from betimes.core.errors import BetimesError
from betimes.perception.models import weights


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[pose|detector]...", show_default="all")
    ] = None,
) -> None:
    raise typer.Exit(run_weights(names or ()))


def run_weights(names: Sequence[str]) -> int:
    """Fetch the named networks, or all of them, and return the exit status."""
    if unknown := [name for name in names if name not in weights.NETWORKS]:
        raise BetimesError(f"no network is called {unknown[0]!r}; choose from {', '.join(weights.NETWORKS)}")
    status = 0
    for name in names or weights.NETWORKS:
        try:
            for file in weights.NETWORKS[name]:
                say(f"{name}: {weights.locate(file)}")
        except weights.WeightsUnavailable as error:
            complain(error)
            status = 1
    return status
