"""The cameras of one place share memberships and incidents by kind. They never match people."""

import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from betimes.core.types import Alert, Observation
from betimes.engine.evidence import Degree, Evidence
from betimes.features.body.visibility import Visibility
from betimes.features.signal_history import Peaks
from betimes.features.stream import Subject

INTERRUPTED = "watching was interrupted"


@dataclass(frozen=True)
class FusionConfig:
    """These numbers tune how the cameras of one place agree."""

    slack_seconds: float = 0.75  # by which the cameras' clocks may disagree
    same_event_seconds: float = 5.0  # a sudden event later than this is another one
    over_seconds: float = 2.0  # unseen by every camera, after one saw it end
    other_person_seconds: float = 10.0  # still seen after one saw it end, so it is someone else


_CONFIG = FusionConfig()
_SEEN_TO_END = ("recovered", "picked up")


@dataclass
class _Shared:
    """One incident of the place."""

    kind: str
    begun_at: float
    members: dict[str, float]  # the cameras in which it is open, and when each last had its subject in view
    sources: list[str] = field(default_factory=list)
    stages: set[str] = field(default_factory=set)
    ending: tuple[float, Alert] | None = None  # the most telling one so far


@dataclass(slots=True)
class _Tempered:
    degree: Degree
    membership: float

    @property
    def source(self) -> str:
        return self.degree.source

    def why(self) -> str:
        return self.degree.why()

    def stands_alone(self) -> bool:
        return self.degree.stands_alone()


class CameraGroup:
    """A group holds the incidents that the cameras of one place share."""

    def __init__(self, name: str) -> None:
        self.name, self.lock = name, threading.RLock()
        self.views: dict[str, View] = {}
        self.incidents: dict[str, _Shared] = {}

    def view(self, source: str, offset: float) -> "View":
        with self.lock:
            return self.views.setdefault(source, View(self, source, offset))


class View:
    """A view is one camera's part in a group. Each may be driven by a thread of its own."""

    def __init__(self, place: CameraGroup, source: str, offset: float) -> None:
        self._place, self._source = place, source
        self.offset = offset  # from its frames' times to the place's clock
        self._sight, self._time = Visibility(), -float("inf")
        self._opinions: dict[str, tuple[float, Peaks[float], Peaks[float]]] = {}  # sight, early, confirmed
        self._overruled: list[Alert] = []

    def fuse(
        self, observation: Observation, evidence: Mapping[str, Mapping[Subject, Evidence]]
    ) -> dict[str, dict[Subject, Evidence]]:
        """Each membership m becomes m ^ (1 / trust), so a doubtful one is lowered and a clear one stands."""
        self._sight.update(observation)
        with self._place.lock:
            self._time = observation.time + self.offset
            for kind, of_kind in evidence.items():
                self._record(kind, of_kind)
            return {
                kind: {subject: self._tempered(kind, subject, each) for subject, each in of_kind.items()}
                for kind, of_kind in evidence.items()
            }

    def _record(self, kind: str, evidence: Mapping[Subject, Evidence]) -> None:
        _, *stages = self._opinions.get(kind) or (
            0,
            Peaks(2 * _CONFIG.slack_seconds),
            Peaks(2 * _CONFIG.slack_seconds),
        )
        for stage, peaks in enumerate(stages):
            highest = max((each[:2][stage].membership for each in evidence.values()), default=0.0)
            peaks.add(self._time, highest, highest)
        # It can speak against an event only as far as it sees everyone in its view.
        self._opinions[kind] = min(map(self._sight.of, evidence), default=0.0), stages[0], stages[1]

    def _tempered(self, kind: str, subject: Subject, evidence: Evidence) -> Evidence:
        own = self._sight.of(subject)
        others = [
            view._opinions[kind]
            for view in self._place.views.values()
            if view is not self
            and kind in view._opinions
            and abs(view._time - self._time) < _CONFIG.slack_seconds
        ]
        best = max([own, *(sight for sight, *_ in others)])

        def tempered(stage: int) -> Degree:
            degree = evidence[:2][stage]
            if not degree.membership or own == best:
                return degree
            support = own + sum(
                sight
                * min(
                    (stages[stage].best(self._time - _CONFIG.slack_seconds) or 0.0) / degree.membership, 1.0
                )
                for sight, *stages in others
            )
            return _Tempered(degree, degree.membership ** max(best / support, 1.0))

        return evidence._replace(early=tempered(0), confirmed=tempered(1))

    def join(self, kind: str, own_id: str, is_sudden: bool) -> str:
        """The id for an incident that this camera is opening: that of one already open elsewhere, if any.

        Something that is seen to happen suddenly, well after that one began, is another event.
        """
        with self._place.lock:
            for incident_id, shared in reversed(self._place.incidents.items()):
                is_late = is_sudden and self._time - shared.begun_at > _CONFIG.same_event_seconds
                if shared.kind == kind and self._source not in shared.members and not is_late:
                    shared.members[self._source] = self._time
                    return incident_id
            self._place.incidents[own_id] = _Shared(kind, self._time, {self._source: self._time})
            return own_id

    def resume(self, alert: Alert) -> None:
        """Carry on with a confirmed incident, after a restart."""
        with self._place.lock:
            known = _Shared(alert.kind, -float("inf"), {}, list(alert.sources), {"early", "confirmed"})
            self._place.incidents.setdefault(alert.id, known).members[self._source] = self._time

    def leave(self, incident_id: str) -> None:
        """A person has closed it."""
        with self._place.lock:
            self._place.incidents.pop(incident_id, None)

    def overruled(self) -> list[Alert]:
        """The endings, once each, of its incidents that another camera has seen end."""
        with self._place.lock:
            endings, self._overruled = self._overruled, []
            return endings

    def tell(self, time: float, alerts: list[Alert], in_view: Collection[str] = ()) -> list[Alert]:
        """The place's alerts, from this camera's. `in_view`: the incidents whose subjects it sees now."""
        with self._place.lock:
            self._time = time + self.offset
            told = [told for alert in alerts for told in self._note(alert)]
            for incident_id, shared in list(self._place.incidents.items()):
                if self._source in shared.members and incident_id in in_view:
                    shared.members[self._source] = self._time
                if shared.ending and self._is_over(shared):
                    told.append(self._end(incident_id, shared, time))
            return told

    def _note(self, alert: Alert) -> Iterator[Alert]:
        if not (shared := self._place.incidents.get(alert.id)):
            if alert.why == INTERRUPTED:  # it was open before a restart
                yield alert
            return
        if self._source not in shared.sources:
            shared.sources.append(self._source)
        if alert.stage == "ended":
            shared.members.pop(self._source, None)
            if not shared.ending or _worth(alert) >= _worth(shared.ending[1]):
                shared.ending = self._time, alert
        elif alert.stage not in shared.stages:
            shared.stages.add(alert.stage)
            yield replace(alert, place=self._place.name, sources=tuple(shared.sources))

    def _is_over(self, shared: _Shared) -> bool:
        """A camera that has lost sight of a fallen person would wait for ever; another saw them get up."""
        assert shared.ending
        ended_at, ending = shared.ending
        if not shared.members or ending.reason not in _SEEN_TO_END:
            return not shared.members
        last_seen = max(shared.members.values())
        return (
            last_seen - ended_at < _CONFIG.other_person_seconds
            and self._time - last_seen > _CONFIG.over_seconds
        )

    def _end(self, incident_id: str, shared: _Shared, time: float) -> Alert:
        assert shared.ending
        del self._place.incidents[incident_id]
        ending = replace(shared.ending[1], place=self._place.name, sources=tuple(shared.sources))
        for source in shared.members:
            self._place.views[source]._overruled.append(ending)
        tracks = ending.tracks if ending.source == self._source else ()
        return replace(ending, source=self._source, time=time, tracks=tracks)


def _worth(ending: Alert) -> int:
    """Of a confirmed incident, another camera's withdrawal says nothing."""
    return 0 if ending.reason == "withdrawn" else 2 if ending.reason in _SEEN_TO_END else 1
