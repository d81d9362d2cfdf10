"""This writes what `evaluate --out` asks for: the summary as JSON, and one page with its curves."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from betimes.core.files import write_text
from betimes.evaluation.scoring import Outcome
from betimes.evaluation.tradeoffs import tradeoff
from betimes.report.figures import STAGE_HEADER, headlines, mistakes, stage_rows
from betimes.report.html import write_page
from betimes.report.plots import Line, Plot

_SMALL, _MOST_POINTS = 420, 150


def write_evaluation(folder: Path, summary: dict[str, Any], outcomes: Sequence[Outcome]) -> Path:
    write_text(folder / "evaluation.json", json.dumps(summary, indent=1) + "\n")
    curves = {kind: curve for kind in summary["kinds"] if (curve := tradeoff(outcomes, kind))}
    roc = [Line(f"{kind} ({curve.area:.2f})", curve.roc) for kind, curve in curves.items()]
    amoc = [Line(kind, curve.amoc) for kind, curve in curves.items() if curve.amoc]
    shares = [
        row for row in summary["naming"]["by_share_observed"] if row["interval"] and len(summary["kinds"]) > 1
    ]
    accuracy = [Line("accuracy", [(row["share"], row["accuracy"]) for row in shares])]
    accuracy += [
        Line(name, [(row["share"], row["interval"][end]) for row in shares])
        for end, name in enumerate(("lower bound", "upper bound"))
    ]
    plots = {
        "ROC, with the area under each curve": Plot(roc, "false-positive rate", "events found", width=_SMALL),
        "AMOC; a miss counts as 1": Plot(amoc, "false-positive rate", "mean NTtoD", width=_SMALL),
        "Accuracy against the share observed": Plot(
            accuracy if shares else [], "share observed", "accuracy", width=_SMALL
        ),
    }
    write_page(
        page := folder / "report.html",
        "evaluation.html",
        headlines=headlines(summary),
        header=STAGE_HEADER,
        rows=stage_rows(summary),
        plots={title: plot for title, plot in plots.items() if plot.lines},
        confusion=summary["naming"]["confusion"],
        mistakes=list(mistakes(summary)),
        clips=[(outcome.clip, _memberships(outcome)) for outcome in outcomes],
    )
    return page


def _memberships(outcome: Outcome) -> Plot:
    """Of its labels, and any other kind that rose. A point is the peak of the frames that it stands for."""
    labels = {event.label for event in outcome.clip.events}
    starts = np.arange(0, len(outcome.times), len(outcome.times) // _MOST_POINTS + 1)
    lines = [
        Line(kind, list(zip(outcome.times[starts], np.maximum.reduceat(curve, starts), strict=True)))
        for kind, curve in sorted(outcome.curves.items(), key=lambda item: item[0] not in labels)
        if kind in labels or curve.max() > 0.2 or len(outcome.curves) == 1
    ]
    spans = [event.span for event in outcome.clip.events if event.span and event.span[0] > 0]
    marks = [
        (min(time, outcome.seconds), name)
        for span in spans
        for time, name in zip(span, ("start", "end"), strict=True)
    ]
    return Plot(lines, "seconds", "membership", marks, (0.0, max(outcome.seconds, 0.1)), _SMALL)
