"""Join the stages for one source. It sees one frame at a time, and never the future."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from betimes.behaviours.fusion import Place
from betimes.behaviours.judge import Clock, CueSource, Judge, Selection
from betimes.cues.stream import Subject
from betimes.perception.masks import Masks
from betimes.types import Alert, Observation, Spot, Step

Item = TypeVar("Item")


class Pipeline:
    def __init__(
        self,
        source: str,
        selection: Selection,
        clock: Clock | None = None,
        cues: Mapping[str, CueSource] | None = None,
        identity: str | None = None,
        place: Place | None = None,
    ) -> None:
        """Incidents' ids come from `identity`, which is the source's path unless given."""
        self._source, self._identity = source, identity or Path(source).resolve()
        self.masks = Masks(selection.camera)
        self.view = place.view(source, selection.camera.offset) if place else None
        self._judge = Judge(selection, source, self._incident_id, clock, cues, self.view)
        self.incidents = self._judge.incidents
        self._last: Observation | None = None

    def step(self, observation: Observation) -> Step:
        self._last = self.masks.sift(observation)
        if not self.view:
            return self._judge.update(self._last)
        endings = self.view.overruled()
        for ending in endings:
            self._judge.close(ending.id)
        step = self._judge.update(self._last)
        step.alerts[:0] = (replace(each, source=self._source, time=observation.time) for each in endings)
        return self.shared(step)

    def finish(self) -> Step | None:
        if not self._last:
            return None
        return self.shared(Step(self._last, alerts=self._judge.finish(self._last), is_closing=True))

    def shared(self, step: Step) -> Step:
        """With what its place makes of its alerts."""
        if not self.view:
            return step
        seen = [id for each in self.incidents.values() for id in each.in_view(step.observation)]
        return replace(step, fused=self.view.tell(step.observation.time, step.alerts, seen))

    def close(self, incident_id: str) -> None:
        self._judge.close(incident_id)
        if self.view:
            self.view.leave(incident_id)

    def resume(self, alert: Alert, spot: Spot | None, nobody: Observation) -> None:
        """Carry on with a confirmed incident that an earlier pipeline raised."""
        self.incidents[alert.kind].resume(alert.id, spot, nobody)
        if self.view:
            self.view.resume(alert)

    def _incident_id(self, kind: str, time: float, subject: Subject) -> str:
        key = ascii((str(self._identity), kind, round(time, 3), subject))
        own = hashlib.sha256(key.encode()).hexdigest()[:12]
        return self.view.join(kind, own, self._judge.is_sudden(kind, subject)) if self.view else own


def replay(
    source: str,
    observations: Iterable[Observation],
    selection: Selection,
    cues: Mapping[str, CueSource] | None = None,
    place: Place | None = None,
) -> Iterator[Step]:
    pipeline = Pipeline(source, selection, cues=cues, place=place)
    yield from map(pipeline.step, observations)
    if closing := pipeline.finish():
        yield closing


def place_of(selections: Iterable[Selection]) -> Place | None:
    """For sources that are run together."""
    return next((Place(each.camera.place) for each in selections if each.camera.place), None)


def in_step(
    streams: Mapping[str, Iterator[Item]], selections: Mapping[str, Selection]
) -> Iterator[tuple[str, Item]]:
    """The steps of several sources, always from the one that is furthest behind on their place's clock."""
    reached = {name: selections[name].camera.offset for name in streams}
    while reached:
        name = min(reached, key=reached.__getitem__)
        if (item := next(streams[name], None)) is None:
            del reached[name]
            continue
        if isinstance(item, Step):
            reached[name] = item.observation.time + selections[name].camera.offset
        yield name, item
