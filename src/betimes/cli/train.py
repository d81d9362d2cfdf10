"""Teach it actions from labelled clips."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.progress import TERMINAL
from betimes.cli.scores import show_scores
from betimes.cli.terminal import heading, notice, say, show_table
from betimes.core.files import require_replaceable_by_model, write_text
from betimes.datasets.labels import load_all
from betimes.datasets.observed import ObservedClip
from betimes.engine.model import Model
from betimes.evaluation.replay import Folds, cross_validate
from betimes.evaluation.summary import summarise
from betimes.kinds.shipped import UNUSUAL, labels_of_model
from betimes.report.model_wording import HEADER, describe
from betimes.report.training import Shown, write_training_page
from betimes.training.inspection import Finding, inspect
from betimes.training.trainer import Method, Trainer

_HELD_OUT_FOLDS = 3
_REMEDIES = {
    "moving camera": "Betimes needs a fixed camera; film these again, or leave them out.",
    "poor skeleton": "film the whole body, nearer and better lit. Masks need --perception silhouette.",
    "nobody seen": "these taught nothing; check their times, and that the person is in view.",
}


def command(
    labels: options.LabelSets,
    output: options.Output,
    detect: Annotated[str, typer.Option(metavar="LABEL,...", help="Learn only these labels.")] = "",
    relabel: options.Relabel = None,
    perception: options.PerceptionOption = None,
    actors: options.Actors = None,
    preset: options.Preset = None,
    implication: options.Implication = None,
    structure: options.Structure = None,
    out: Annotated[Path | None, typer.Option(help="A folder for a page that shows whom it followed.")] = None,
    score: Annotated[bool, typer.Option(help="Also score it on held-out clips.")] = True,
    fresh: options.Fresh = False,
    fps: options.Fps = None,
) -> None:
    method = Method.chosen(perception, preset, actors, implication, structure, detect.split(","))
    clips = load_all(labels, relabel or ())
    require_replaceable_by_model(output)
    taught = method.labels_in(clips)
    trainer = Trainer.watching(clips, method, TERMINAL, fresh, fps)
    observed = trainer.clips
    findings = [
        inspect(clip, trainer.followed(at), [label for label in taught if label != UNUSUAL])
        for at, clip in enumerate(observed)
    ]
    _show_findings([finding for of_clip in findings for finding in of_clip])
    model = trainer.fit_all(taught)
    write_text(output, model.as_text())
    heading("What it learned")
    show_table(HEADER, describe(model))
    if score:
        _show_held_out(trainer, model)
    if out:
        shown = (
            _shown(clip, finding)
            for clip, of_clip in zip(observed, findings, strict=True)
            for finding in of_clip
        )
        say(f"Whom it followed: {write_training_page(out, shown)}")
    say()
    say(f"Model: {output}")
    raise typer.Exit(int(len(observed) < len(clips)))


def _show_findings(findings: Sequence[Finding]) -> None:
    heading("Whom it followed")
    rows = [[finding.clip, finding.label, finding.who, ", ".join(finding.flags)] for finding in findings]
    show_table(
        ["Clip", "Label", "Followed", "Flags"], rows, ["yellow" if f.flags else None for f in findings]
    )
    for flag, remedy in _REMEDIES.items():
        if count := sum(flag in finding.flags for finding in findings):
            say(f"{flag.capitalize()} in {count} of {len(findings)}: {remedy}", "yellow")


def _shown(clip: ObservedClip, finding: Finding) -> Shown:
    _, subject, time = finding.followed or (None, None, clip.seconds / 2)
    observation = next(seen for seen in clip.observations if seen.time >= time)
    return Shown(
        f"{finding.clip}: {finding.label}, {finding.who}", finding.flags, clip.clip.path, observation, subject
    )


def _show_held_out(trainer: Trainer, model: Model) -> None:
    folds = Folds.of([observed.clip for observed in trainer.clips], most=_HELD_OUT_FOLDS)
    if len(folds.held_out) < 2:
        notice("There is no held-out score: that needs more than one clip.")
        return
    outcomes = TERMINAL.gathered("Scoring held-out clips", len(trainer.clips), cross_validate(trainer, folds))
    heading("Held-out score")
    show_scores(summarise(outcomes, labels_of_model(model), folds.words), by_name=False)
