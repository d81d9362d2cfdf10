"""This finds when each recording was made and by which camera, and groups those that are scanned together."""

import logging
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from numbers import Real
from pathlib import Path

from betimes.config.settings import Camera
from betimes.core.errors import BetimesError, InputError
from betimes.perception.io.track_files import is_track_file
from betimes.pipeline.plan import CameraPlan
from betimes.pipeline.planner import Planner
from betimes.video.reader import VideoFile, file_and_track
from betimes.video.start_times import stamp_of
from betimes.video.timeline import Run, Segment, gaps_in, runs_of

log = logging.getLogger(__name__)

Group = dict[Run, CameraPlan]  # one run, or those that show one place at one time
_MOST_GAPS_TOLD = 10


@dataclass(frozen=True)
class Recording:
    """This holds what a file does not say of itself."""

    started: datetime | None = None  # in its camera's time zone, unless it names one
    rate: float | None = None  # of whatever has no timestamps
    size: tuple[int, int] | None = None

    @classmethod
    def typed(
        cls, start: str | datetime | None, fps: float | None, size: str | tuple[int, int] | None = None
    ) -> "Recording":
        """Read what a user gave, at the command line or in Python."""
        text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
        sides = re.fullmatch(r"([1-9]\d{0,3}) ?[x×] ?([1-9]\d{0,3})", text.strip().lower())
        if size and not sides:
            raise BetimesError(f"--size is WIDTHxHEIGHT, such as 768x576, not {size!r}")
        if fps is not None and not (isinstance(fps, Real) and 0 < float(fps) < math.inf):
            raise BetimesError(f"--fps is a number above 0, not {fps!r}")
        try:
            started = datetime.fromisoformat(str(start).strip()) if start else None
        except ValueError:
            raise BetimesError(
                f"--start is a date and time, such as 2026-03-01T22:15, not {start!r}"
            ) from None
        started = start if isinstance(start, datetime) else started  # with its own zone's rules
        return cls(started, fps, (int(sides[1]), int(sides[2])) if sides else None)


def segment_of(name: str, camera: Camera, started: datetime | None = None) -> Segment:
    """Its time is the one that is given, or else its path's, or else its metadata's."""
    (file, track), length, created_at = file_and_track(name), None, None
    stamp = stamp_of(file, camera.time_pattern, camera.zone)
    if file.is_file() and not is_track_file(name):
        with suppress(InputError), VideoFile(name) as video:  # the scan will say what is wrong with it
            length, created_at = video.length, video.created_at
    start = stamp.start if stamp else created_at
    if started:
        start = camera.unix_time(started)
    # With a date in its metadata alone, a camera's files differ in a serial number.
    series = stamp.series if stamp else f"{file.absolute().parent} {re.sub(r'[0-9]+$', '', file.stem)}"
    own_name = camera.given_name or (stamp.camera if stamp else "")
    return Segment(name, start, length, own_name, f"{series} {camera.name} {track}")


def runs_in(names: Sequence[str], planner: Planner, recording: Recording) -> list[Run]:
    """Return some files as runs, and tell of the gaps between those of one camera."""
    if (
        recording.started
        and len({file_and_track(next(iter(group)))[0] for group in planner.together(names)}) > 1
    ):
        raise BetimesError(
            "--start is the time of one recording, and cannot be that of several; "
            "scan them one by one, or put each one's date and time in its name"
        )
    runs = runs_of(segment_of(name, planner.camera_of(name), recording.started) for name in names)
    tell_gaps(runs)
    return runs


def tell_gaps(runs: Sequence[Run]) -> None:
    gaps = list(gaps_in(runs))
    for camera, start, end in gaps[:_MOST_GAPS_TOLD]:
        span = " to ".join(f"{datetime.fromtimestamp(each):%Y-%m-%d %H:%M:%S}" for each in (start, end))
        log.warning("%sNothing was recorded from %s.", f"{camera}: " if camera else "", span)
    if len(gaps) > _MOST_GAPS_TOLD:
        log.warning("There are %d more gaps.", len(gaps) - _MOST_GAPS_TOLD)


def groups_of(plans: Group, planner: Planner) -> list[Group]:
    """Group a place's runs by the clock where their paths give it, and otherwise by their names."""
    by_clock = {
        run: plan
        for run, plan in plans.items()
        if plan.camera.place and run.end and stamp_of(Path(run.name), plan.camera.time_pattern)
    }
    by_name = {run.name: run for run in plans if run not in by_clock}
    names = (
        planner.together(list(by_name))
        if any(plan.camera.place for plan in plans.values())
        else [[n] for n in by_name]
    )
    groups = [{by_name[name]: plans[by_name[name]] for name in group} for group in names]
    latest: dict[str, Group] = {}
    for run in sorted(by_clock, key=lambda each: each.start or 0.0):
        plan, start = by_clock[run], run.start or 0.0
        group = latest.get(plan.camera.place, {})
        if all((each.end or 0.0) <= start for each in group):
            groups.append(group := {})
        first = next(iter(group), run).start or 0.0
        camera = plan.camera.model_copy(update={"offset": plan.camera.offset + start - first})
        group[run], latest[camera.place] = replace(plan, camera=camera), group
    return groups


def planned(names: Sequence[str], planner: Planner, recording: Recording) -> list[Group]:
    """Return all that a scan of some files is to run."""
    plans = {run: planner.plan(run.name) for run in runs_in(names, planner, recording)}
    tell_unknown_hours(plans)
    return groups_of(plans, planner)


def tell_unknown_hours(plans: Group) -> None:
    untimed = [
        run for run, plan in plans.items() if run.start is None and any(k.hours for k in plan.kinds.values())
    ]
    if untimed:
        more = f" and {len(untimed) - 1} more" if untimed[1:] else ""
        log.warning(
            "The settings' hours are not applied to %s%s: neither its name nor --start gives its time.",
            untimed[0].name,
            more,
        )
