"""Fetch the networks' weights now, for a machine that will be offline."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli.terminal import complain, say
from betimes.core.errors import BetimesError
from betimes.perception.models import hub, weights

_NETWORKS: dict[str, Callable[[], Iterable[Path]]] = {
    "pose": lambda: map(weights.locate, (weights.POSE_LANDMARKS, weights.POSE_DETECTOR)),
    "detector": lambda: [weights.locate(weights.OBJECT_DETECTOR)],
    "appearance": lambda: [hub.picture_half()],
    "text": lambda: map(hub.hub_file, ("model.safetensors", "tokenizer.json")),
}


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[pose|detector|appearance|text]...", show_default="all but text"),
    ] = None,
) -> None:
    raise typer.Exit(run_weights(names or ()))


def run_weights(names: Sequence[str]) -> int:
    """Fetch the named networks, or all that are run by default, and return the exit status."""
    if unknown := [name for name in names if name not in _NETWORKS]:
        raise BetimesError(f"no network is called {unknown[0]!r}; choose from {', '.join(_NETWORKS)}")
    status = 0
    for name in names or [name for name in _NETWORKS if name != "text"]:
        try:
            for file in _NETWORKS[name]():
                say(f"{name}: {file}")
        except weights.WeightsUnavailable as error:
            complain(error)
            status = 1
    return status
