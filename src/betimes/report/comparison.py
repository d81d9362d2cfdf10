"""This shows a comparison of methods as rows, for the terminal and the page alike, and as curves."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from betimes.report.html import write_page
from betimes.report.plots import Line, Plot

_SHARES = 0.1, 0.2, 0.5, 1.0
_COLUMNS = {
    "EER": ("equal_error_rate", "{:.1%}"),
    "NTtoD at EER": ("nttod_at_equal_error_rate", "{:.3f}"),
    "Found at 5% false": ("found_at_5_percent_false", "{:.0%}"),
    "NTtoD at 5% false": ("nttod_at_5_percent_false", "{:.3f}"),
    "Fit, s": ("fit_seconds", "{:.1f}"),
    "CPU, s a second": ("cpu_seconds_a_second", "{:.3f}"),
}
LEGEND = (
    "EER is the rate at which misses and false alarms are equally common. NTtoD is the mean share of an "
    "event that had passed, with a miss as 1. CPU time includes decoding and perception."
)


def table_of(methods: Sequence[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """A header and rows, without the columns and the methods that have no figure."""
    header, rows = ["Method", "Reads", *(f"Right at {share:.0%}" for share in _SHARES), *_COLUMNS], []
    for method in (method for method in methods if "skipped" not in method):
        right = dict(method["accuracy_by_share"])
        figures = [(right.get(share), "{:.0%}") for share in _SHARES]
        figures += [(method[key], form) for key, form in _COLUMNS.values()]
        cells = ["-" if value is None else form.format(value) for value, form in figures]
        rows.append([method["method"], method["reads"], *cells])
    kept = [at for at in range(len(header)) if any(row[at] != "-" for row in rows)]
    return [header[at] for at in kept], [[row[at] for at in kept] for row in rows]


def left_out(methods: Sequence[dict[str, Any]]) -> str:
    names = [method["method"] for method in methods if "skipped" in method]
    return f"Left out, since they take an action to begin with its clip: {', '.join(names)}." if names else ""


def write_comparison(folder: Path, methods: Sequence[dict[str, Any]], headline: str) -> Path:
    plots = {}
    for reads in ("cues", "pixels"):
        shown = [m for m in methods if m.get("reads") == reads or m["family"] == "Ours"]
        for title, key, axes, most in (
            ("Accuracy", "accuracy_by_share", ("share of the event observed", "share named rightly"), 1.0),
            ("AMOC", "amoc", ("share of other clips with an alarm", "mean NTtoD"), 0.5),
        ):
            if lines := [Line(method["method"], method[key]) for method in shown if method[key]]:
                plots[f"{title}, beside methods that read {reads}"] = Plot(
                    lines, *axes, x_range=(0, most), y_range=_span(lines)
                )
    (header, rows), page = table_of(methods), folder / "comparison.html"
    notes = [LEGEND, left_out(methods)]
    write_page(page, "comparison.html", headline=headline, header=header, rows=rows, notes=notes, plots=plots)
    return page


def _span(lines: Sequence[Line]) -> tuple[float, float]:
    """To the tenth. Good methods differ by a few points, which would not show between 0 and 1."""
    tenths = [10 * value for line in lines for _, value in line.points]
    low = min(math.floor(min(tenths)), 9)
    return low / 10, max(math.ceil(max(tenths)), low + 1) / 10
