"""Print an evaluation."""

from typing import Any

from betimes.cli.terminal import heading, say, show_table
from betimes.report.figures import STAGE_HEADER, headlines, mistakes, stage_rows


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
