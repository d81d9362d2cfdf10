"""Learn a rule in steps from labelled clips or tracks, and print it for a site's settings."""

from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.progress import TERMINAL
from betimes.datasets.labels import load_all
from betimes.training.rules.induction import RuleLearner


def command(
    labels: options.LabelSets,
    detect: Annotated[
        str, typer.Option(metavar="LABEL", help="The label to learn, if there are several.")
    ] = "",
    relabel: options.Relabel = None,
    actors: options.Actors = None,
    fps: options.Fps = None,
    fresh: options.Fresh = False,
) -> None:
    clips = load_all(labels, relabel or ())
    learner = RuleLearner.watching(clips, detect, actors, TERMINAL, fresh, fps)
    print(learner.text(), end="")
    raise typer.Exit(int(len(learner.clips) < len(clips)))
