"""Cross-validate every implication and structure."""

from collections.abc import Sequence
from itertools import product

import typer

from betimes import fuzzy
from betimes.cli import options
from betimes.cli.progress import TERMINAL
from betimes.cli.terminal import say, say_json, show_table
from betimes.datasets.labels import Clip, labels_of, load_all
from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.replay import Folds, run_held_out
from betimes.training.trainer import Method, Trainer


def command(
    labels: options.LabelSets,
    perception: options.PerceptionOption = None,
    actors: options.Actors = None,
    preset: options.Preset = None,
    folds: options.FoldCount = None,
    as_json: options.Json = False,
    fresh: options.Fresh = False,
) -> None:
    clips, method = load_all(labels), Method.chosen(perception, preset, actors)
    raise typer.Exit(_score_operators(clips, method, folds, as_json, fresh))


def _score_operators(
    clips: Sequence[Clip], method: Method, most_folds: int | None, as_json: bool, fresh: bool
) -> int:
    trainer = Trainer.watching(clips, method, TERMINAL, fresh)
    folds = Folds.of_trainer(trainer, most_folds)
    fits = TERMINAL.gathered(
        "Fitting", len(folds.held_out), map(trainer.fit_for_any_inference, folds.held_out)
    )

    def cell(implication: str, structure: str) -> dict:
        outcomes = [
            outcome
            for held_out, fit in zip(folds.held_out, fits, strict=True)
            for outcome in run_held_out(trainer, held_out, fit(implication, structure))
        ]
        naming = naming_summary(outcomes, labels_of(clips))
        figures = {name: naming[name] for name in ("first_alert_accuracy", "mean_nttod")}
        best = naming["by_share_observed"][-1]["accuracy"]
        return {"implication": implication, "structure": structure, **figures, "accuracy_at_end": best}

    pairs = list(product(fuzzy.IMPLICATIONS, fuzzy.STRUCTURES))
    cells = TERMINAL.gathered("Scoring", len(pairs), (cell(*pair) for pair in pairs))
    if as_json:
        for each in cells:
            say_json(each)
    else:
        say(f"{len(trainer.clips)} clips; {folds.words}.")
        say("Each cell: first alert right / its mean NTtoD / highest membership right by the end.")
        rows = [
            [name, *(_cell_text(c) for c in cells if c["implication"] == name)] for name in fuzzy.IMPLICATIONS
        ]
        show_table(["Implication", *fuzzy.STRUCTURES], rows)
    return int(len(trainer.clips) < len(clips))


def _cell_text(cell: dict) -> str:
    nttod = "-" if cell["mean_nttod"] is None else f"{cell['mean_nttod']:.2f}"
    return f"{cell['first_alert_accuracy'] or 0:.0%} / {nttod} / {cell['accuracy_at_end'] or 0:.0%}"
