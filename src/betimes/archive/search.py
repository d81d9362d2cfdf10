"""A search runs kinds and rules over an index, with no video decoded."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from betimes.archive.index import Entry, Index
from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.config.settings import Camera
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Alert
from betimes.perception.factory import Perception
from betimes.pipeline.plan import CameraPlan
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording, groups_of, tell_unknown_hours
from betimes.pipeline.scanning import Scan, Steps, scan_together
from betimes.video.timeline import Run, runs_of

log = logging.getLogger(__name__)

_LEAD_SECONDS, _TAIL_SECONDS = 600.0, 60.0  # replayed round a span, since a stay may have begun before it
_LACKS = {
    "person": "people",
    "limbs": "limbs at every frame",
    "looks": "looks",
    "vehicle": "vehicles",
    "object": "objects",
    "flow": "the flow of the whole picture",
}


@dataclass(frozen=True)
class Scope:
    """A scope chooses cameras and a time."""

    camera: str | None = None
    since: float = -math.inf
    before: float = math.inf
    allowed: frozenset[str] | None = None  # the cameras of whoever asks; all, if None

    @property
    def is_timed(self) -> bool:
        return (self.since, self.before) != (-math.inf, math.inf)

    def has_camera(self, name: str) -> bool:
        is_allowed = self.allowed is None or name in self.allowed
        return is_allowed and (self.camera is None or plain_name(self.camera) == plain_name(name))

    def has_time(self, utc: float | None) -> bool:
        return not self.is_timed if utc is None else self.since <= utc < self.before


class Search:
    """A search holds an index, the settings to apply to it, and a scope."""

    def __init__(self, index: Index, planner: Planner, scope: Scope) -> None:
        self.index, self.planner, self.scope = index, planner, scope
        if scope.before <= scope.since:
            raise BetimesError("the search must end after it begins")
        names = [name for (name,) in index.connection.execute("SELECT DISTINCT camera FROM segments")]
        if scope.camera is not None and not any(map(scope.has_camera, names)):
            raise BetimesError(
                unknown(
                    "camera", scope.camera, [n for n in names if scope.allowed is None or n in scope.allowed]
                )
            )

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self.index.entries()

    @cached_property
    def runs(self) -> list[Run]:
        """Return the runs in scope, cut to the part that the span needs."""
        scope = self.scope
        runs = runs_of(
            each.segment for each in self.entries.values() if scope.has_camera(each.segment.camera)
        )
        if not scope.is_timed:
            return runs
        if untimed := sum(run.start is None for run in runs):
            log.warning("%d recordings are left out, since their times are not known.", untimed)
        return [
            run.between(scope.since - run.start - _LEAD_SECONDS, scope.before - run.start + _TAIL_SECONDS)
            for run in runs
            if run.start is not None and run.start < scope.before and (run.end or math.inf) > scope.since
        ]

    def camera_of(self, name: str, file: str) -> Camera:
        """Return the settings of an indexed camera: those of its name, or else those of its file."""
        named = (
            each
            for each in self.planner.cameras
            if plain_name(name) in map(plain_name, (each.name, each.frigate_name))
        )
        try:
            return next(named, None) or self.planner.camera_of(file)
        except BetimesError:  # with no zones, but as private as the strictest
            is_hidden = any(each.privacy == "skeleton" for each in self.planner.cameras)
            return Camera(privacy="skeleton" if is_hidden else self.planner.settings.site.privacy)

    def view_of(self, run: Run) -> Camera:
        """Return its camera as private as it is now, or as it was when any of it was indexed."""
        camera = self.camera_of(run.camera, run.name)
        for then in map(Camera.model_validate_json, {self.entries[each.name].view for each in run.segments}):
            changes = {
                "privacy": "skeleton" if "skeleton" in (camera.privacy, then.privacy) else "picture",
                "zones": [*camera.zones, *(zone for zone in then.zones if zone not in camera.zones)],
                "rotate": then.rotate,
                "time_zone": camera.time_zone or then.time_zone,
            }
            camera = camera.model_copy(update=changes)
        return camera

    def plan_of(self, run: Run) -> CameraPlan:
        plan = self.planner.plan_for(self.camera_of(run.camera, run.name))
        for entry in (self.entries[each.name] for each in run.segments):
            if entry.perception != plan.perception:
                raise BetimesError(
                    f"{entry.segment.name} was not indexed with this model's {plan.perception} perception"
                )
            if lacking := plan.needs - entry.needs:
                kinds = [name for name, spec in plan.kinds.items() if spec.needs & lacking] or list(
                    plan.kinds
                )
                words = " and ".join(_LACKS[need] for need in sorted(lacking))
                raise BetimesError(
                    f"the index lacks {words}, for {', '.join(kinds)}; run `betimes index` again "
                    f"with --detect {','.join(plan.kinds)}, and the same --config and --model"
                )
        return plan

    def scan_of(self, run: Run) -> Scan:
        """Return the replay of one run, apart from any other camera of its place."""
        saved = partial(self.index.observations, entries=self.entries)
        return Scan(run, self.plan_of(run), Perception("pose"), Recording(), saved=saved)

    def alerts(self, passed_through: Callable[[Scan], Steps] = iter) -> Iterator[Alert | InputError]:
        """Yield the alerts of each incident that begins or is confirmed in the span, and any damage."""
        plans = {run: self.plan_of(run) for run in self.runs}
        tell_unknown_hours(plans)
        saved = partial(self.index.observations, entries=self.entries)
        for group in groups_of(plans, self.planner):
            begun, chosen = dict[str, Alert](), set[str]()
            for _, step in scan_together(group, Perception("pose"), Recording(), passed_through, saved):
                if isinstance(step, InputError):
                    yield step
                    continue
                for alert in step.told:
                    if alert.stage != "ended" and self.scope.has_time(alert.utc):
                        chosen.add(alert.id)
                    if alert.id in chosen:
                        yield from filter(None, [begun.pop(alert.id, None), alert])
                    elif alert.stage == "early":
                        begun[alert.id] = alert
