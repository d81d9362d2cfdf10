"""Say in words what a model has learned."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.cli.terminal import say, show_table
from betimes.pipeline.site_models import load_model
from betimes.report.model_wording import HEADER, describe


def command(model: Annotated[Path, typer.Argument(help="A model made by `train`.")]) -> None:
    loaded = load_model(model)
    say(f"Trained on {loaded.trained_on}.")
    show_table(HEADER, describe(loaded))
