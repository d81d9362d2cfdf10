"""These functions teach actions and rules from labelled clips, and score them."""

from collections.abc import Sequence
from typing import Any

from betimes.api.arguments import File, Names, model_or_path, names_in, path_of
from betimes.core.errors import BetimesError
from betimes.core.files import require_replaceable_by_model, write_text
from betimes.core.progress import QUIET
from betimes.datasets.labels import Clip, load_all
from betimes.engine.model import Model
from betimes.evaluation.evaluating import Evaluation
from betimes.pipeline.recordings import Recording
from betimes.pipeline.site_models import load_model
from betimes.report import model_wording
from betimes.training.rules.induction import RuleLearner
from betimes.training.trainer import Method, Trainer

Labels = File | Sequence[File]


def train(
    labels: Labels,
    output: File | None = None,
    *,
    detect: Names = (),
    relabel: Names = (),
    perception: str | None = None,
    actors: int | None = None,
    preset: str | None = None,
    implication: str | None = None,
    structure: str | None = None,
    fps: float | None = None,
    fresh: bool = False,
) -> Model:
    """Return a model of the labelled actions, which any `model` argument takes, and write it to `output`."""
    method = Method.chosen(perception, preset, actors, implication, structure, names_in(detect))
    clips, file = _clips(labels, relabel), path_of(output, "output") if output else None
    if file:
        require_replaceable_by_model(file)
    trainer = Trainer.watching(clips, method, QUIET, fresh, Recording.typed(None, fps).rate)
    model = trainer.fit_all(method.labels_in(clips))
    if file:
        write_text(file, model.as_text())
    return model


def evaluate(
    labels: Labels,
    model: File | Model | None = None,
    *,
    cross_validate: bool = False,
    detect: Names = (),
    relabel: Names = (),
    config: File | None = None,
    camera: str | None = None,
    fps: float | None = None,
    perception: str | None = None,
    actors: int | None = None,
    preset: str | None = None,
    implication: str | None = None,
    structure: str | None = None,
    fresh: bool = False,
) -> dict[str, Any]:
    """Return the figures that `betimes evaluate --json` prints."""
    evaluation = Evaluation(
        model_or_path(model),
        cross_validate,
        names_in(detect),
        path_of(config, "config") if config else None,
        camera,
        Recording.typed(None, fps).rate,
        (perception, preset, actors, implication, structure),
        fresh,
    )
    return evaluation.of(_clips(labels, relabel), QUIET).summary


def describe(model: File | Model) -> str:
    """Return in words what raises each of a model's early alerts, and what confirms it."""
    loaded = model if isinstance(model, Model) else load_model(path_of(model, "model"))
    return "\n".join(
        f"{label}\n  Begins with: {early}\n  Confirmed by: {confirmed}"
        for label, early, confirmed in model_wording.describe(loaded)
    )


def learn_rule(
    labels: Labels,
    detect: str = "",
    *,
    relabel: Names = (),
    actors: int | None = None,
    fps: float | None = None,
    fresh: bool = False,
) -> str:
    """Return the TOML of a rule for one labelled behaviour, which a site's settings can hold."""
    rate = Recording.typed(None, fps).rate
    return RuleLearner.watching(_clips(labels, relabel), detect, actors, QUIET, fresh, rate).text()


def _clips(labels: Labels, relabel: Names) -> list[Clip]:
    sets = labels if isinstance(labels, list | tuple) else [labels]
    if not sets:
        raise BetimesError("give at least one set of labels")
    return load_all(
        [path_of(each, "labels") for each in sets], [relabel] if isinstance(relabel, str) else relabel
    )
