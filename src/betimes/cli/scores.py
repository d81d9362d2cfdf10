"""Print an evaluation."""

from typing import Any

from betimes.cli.terminal import heading, say, show_table
from betimes.evaluation.replay import Folds
from betimes.report.figures import STAGE_HEADER, headlines, mistakes, stage_rows


def describe_folds(folds: Folds) -> str:
    if folds.by_group:
        return f"refitted {len(folds.held_out)} times, each time leaving out whole groups"
    if folds.is_of_one_view:
        return f"refitted {len(folds.held_out)} times, each time leaving out one clip of the view"
    return (
        f"refitted {len(folds.held_out)} times, leaving out clips. This score is optimistic: with no groups, "
        "the same people and rooms are on both sides"
    )


def show_scores(summary: dict[str, Any], by_name: bool) -> None:
    for line in headlines(summary):
        say(line)
    say()
    header, rows = STAGE_HEADER, stage_rows(summary)
    # Without start times there is no delay or NTtoD to give.
    kept = [at for at in range(len(header)) if any(row[at] != "-" for row in rows)]
    show_table([header[at] for at in kept], ([row[at] for at in kept] for row in rows))
    for title, names in mistakes(summary) if by_name else ():
        heading(title)
        for name in names:
            say(f"  {name}")
