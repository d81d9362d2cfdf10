"""Say what was seen in a span of a recording, and why it raised no alert."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from betimes.cli import options
from betimes.cli.terminal import say, say_json, show_table
from betimes.core.errors import BetimesError
from betimes.core.types import Alert, FrameResult
from betimes.datasets.labels import seconds_in
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording
from betimes.pipeline.scanning import Scan
from betimes.report.diagnosis import rows_of

_STEP_SECONDS = 0.5


def command(
    path: Annotated[str, typer.Argument(help="A video, or a MOT track file.")],
    start: Annotated[str, typer.Option("--from", help="Seconds, or minutes:seconds.")] = "0",
    end: Annotated[str | None, typer.Option("--to", show_default="the end")] = None,
    detect: options.Detect = "",
    model: options.ModelFile = None,
    config: options.Config = None,
    camera: options.CameraName = None,
    fps: options.Fps = None,
    size: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="The picture size of a track file.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    first, last = seconds_in(start, "--from"), seconds_in(end, "--to") if end else math.inf
    if last <= first:
        raise BetimesError("--to must be later than --from")
    planner = Planner(config, model, detect.split(","), camera)
    plan = planner.plan(path)
    scan = Scan(path, plan, planner.perception_for([path]), Recording.typed(None, fps, size))
    rows, alerts = list[dict[str, Any]](), list[Alert]()
    for result in _telling(scan, first, last):
        rows += rows_of(result)
        alerts += result.alerts
    if not rows:
        raise BetimesError(f"{path} has no frame after {first:g} s")
    if as_json:
        for row in rows:
            say_json(row)
        return
    show_table(["Time", "Who", "Seen", "Early / confirmed", "Blocked because"], map(_cells, rows))
    say()
    say("Needed: " + "; ".join(f"{kind} {a:.2f} / {b:.2f}" for kind, (a, b) in plan.thresholds.items()) + ".")
    for line in [f"{a.time:.2f} s: {a.kind} {a.outcome}: {a.why}" for a in alerts] or [
        "No alert in this span."
    ]:
        say(line)


def _telling(scan: Scan, first: float, last: float) -> Iterator[FrameResult]:
    """Yield the strongest frame of each half second, and every frame with an alert, a look or a new view."""
    best: FrameResult | None = None
    for _, result in scan:
        seen = result.observation
        if best and (
            seen.time // _STEP_SECONDS != best.observation.time // _STEP_SECONDS or seen.time > last
        ):
            yield best
            best = None
        if seen.time > last:
            return
        if seen.time < first:
            continue
        if result.alerts or seen.looks or seen.is_new_view:
            yield from filter(None, (best, result))
            best = None
        elif seen.has_update:
            best = max(best or result, result, key=_strength)
    if best:
        yield best


def _strength(result: FrameResult) -> float:
    return max((reading.early + reading.confirmed for reading in result.readings), default=0.0)


def _cells(row: dict[str, Any]) -> list[object]:
    degrees = (
        f"{k} {m['early']:.2f} / {m['confirmed']:.2f}"
        for k, m in row["memberships"].items()
        if any(m.values())
    )
    blocks = (f"{kind}: {gate}" for kind, gate in row["blocked"].items())
    return [f"{row['time']:.2f}", row["track"] or "", row["seen"], "; ".join(degrees), "; ".join(blocks)]
