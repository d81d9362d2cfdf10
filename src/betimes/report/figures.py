"""This words an evaluation's summary as sentences and rows, for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from typing import Any

STAGE_HEADER = [
    "Kind",
    "Stage",
    "Found",
    "At end",
    "Quiet clips with an alarm",
    "False",
    "a clip",
    "an hour",
    "Delay, s",
    "NTtoD",
]


def headlines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{summary['clips']} clips, {summary['hours'] * 60:.1f} minutes; {summary['method']}."
    naming = summary["naming"]
    if len(summary["kinds"]) > 1 and naming["clips"]:
        first = _count(naming["first_alert_right"], naming["clips"], naming["first_alert_interval"])
        timing = "" if naming["mean_nttod"] is None else f", at mean NTtoD {naming['mean_nttod']:.3f}"
        spread = (
            " ({:.3f} to {:.3f})".format(*naming["mean_nttod_interval"])
            if naming["mean_nttod_interval"]
            else ""
        )
        yield f"First alert right: {first}{timing}{spread}."
        for row in naming["by_share_observed"][4::5]:
            right = _count(row["right"], naming["clips"], row["interval"])
            yield f"Highest membership right, with {row['share']:.0%} seen: {right}."
    if naming["untaught_clips"]:
        quiet = f"{naming['untaught_unconfirmed']} of {naming['untaught_clips']}"
        yield f"Clips of other labels with no confirmed alert: {quiet}."
    if area := summary["kinds"].get("unusual", {}).get("frame_roc_area"):
        yield f"Area under the ROC curve of unusual frames, all pooled: {area:.3f}."
    for kind, stage, tally in _tallies(summary):
        if stage == "confirmed" and len(sources := tally["by_source"]) > 1:
            counts = (
                f"{name}, {n['found']} found and {n['false_alarms']} false" for name, n in sources.items()
            )
            yield f"Confirmations of {kind} by source: {'; '.join(counts)}."
    yield "Ranges are 95% confidence intervals."


def stage_rows(summary: dict[str, Any]) -> list[list[str]]:
    """Delay and NTtoD are medians."""
    return [
        [
            kind,
            stage,
            _count(tally["found"], tally["events"], tally["recall_interval"]),
            str(tally["found_at_end"]),
            _count(tally["quiet_clips_with_alarm"], tally["quiet_clips"], tally["quiet_alarm_interval"]),
            str(tally["false_alarms"]),
            _number(tally["false_alarms_per_clip"], 2),
            _number(tally["false_alarms_per_hour"], 1),
            _number(tally["median_delay"], 2),
            "missed"
            if tally["median_delay"] and tally["median_nttod"] is None
            else _number(tally["median_nttod"], 2),
        ]
        for kind, stage, tally in _tallies(summary)
    ]


def mistakes(summary: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    for kind, stage, tally in _tallies(summary):
        if missed := tally["missed"]:
            spans = [" ({:g} to {:g} s)".format(*miss["span"]) if miss["span"] else "" for miss in missed]
            yield (
                f"Missed: {kind}, {stage}",
                [miss["video"] + span for miss, span in zip(missed, spans, strict=True)],
            )
        if false := tally["false"]:
            yield (
                f"False: {kind}, {stage}",
                [f"{alarm['video']} at {alarm['time']:.2f} s: {alarm['why']}" for alarm in false],
            )


def _tallies(summary: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    return (
        (kind, stage, of_kind[stage])
        for kind, of_kind in summary["kinds"].items()
        for stage in ("early", "confirmed")
    )


def _count(count: int, total: int, interval: Sequence[float] | None) -> str:
    return (
        f"{count}/{total}, {count / total:.0%} ({100 * interval[0]:.0f}-{100 * interval[1]:.0f})"
        if interval
        else "-"
    )


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
