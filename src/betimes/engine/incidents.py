"""Turn one kind's memberships into incidents: early, then confirmed or withdrawn, then ended."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from betimes.core.types import Alert, Observation, OpenIncident, Spot, Stage
from betimes.engine.evidence import NO_EVIDENCE, Degree, Evidence
from betimes.engine.lifecycles import Lifecycle
from betimes.engine.spec import KindSpec, Trigger
from betimes.features.body.parts import Body
from betimes.features.stream import FORGET_SECONDS, SCENE, Subject

_PATIENCE_SECONDS = 3.0  # from the last sign that it has begun, until it is withdrawn
_UNSEEN: Subject = -2  # whoever an incident concerned, before track ids began again
_REARM_SECONDS = 0.3
_LOST_SECONDS = 0.5
_CLOSED_SECONDS = 30.0  # out of view, after which a closed incident no longer covers its spot
_SURE_START, _TOO_SOON_SECONDS = 0.75, 1.5  # a start this clear stands, if the input ends this soon after it


@dataclass
class _Hold:
    """Whether a membership has stayed above its threshold for long enough."""

    trigger: Trigger
    membership: float = 0.0
    since: float | None = None

    def update(self, time: float, membership: float) -> None:
        fell = self.trigger.monotone and membership < self.membership
        self.membership = membership
        if not self.is_above:
            self.since = None
        elif self.since is None or fell:
            self.since = time

    @property
    def is_above(self) -> bool:
        return self.membership >= self.trigger.threshold

    def fires(self, time: float) -> bool:
        return self.since is not None and time - self.since >= self.trigger.hold - 1e-9


@dataclass
class _Watch:
    """What is known of one subject."""

    early: _Hold
    confirmed: _Hold
    evidence: Evidence
    seen_at: float = 0.0
    active_at: float = -float("inf")
    is_armed: bool = True  # False from an incident's start until the subject has been calm after it

    @property
    def is_active(self) -> bool:
        return self.early.is_above or self.confirmed.is_above

    def opens(self, time: float) -> bool:
        return self.early.fires(time) or (
            self.confirmed.fires(time) and self.evidence.confirmed.stands_alone()
        )


@dataclass
class _Incident:
    id: str
    lifecycle: Lifecycle
    watch: _Watch
    begun_at: float  # the last sign that it has begun
    clearest_start: Degree
    others: tuple[int, ...]
    is_confirmed: bool = False
    is_closed: bool = False  # by a person: it is followed in silence, so that it is not found again
    latest: Alert | None = None

    def involve(self, people: tuple[int, ...]) -> None:
        others = tuple(other for other in people if other != self.lifecycle.subject)
        self.others = max(
            self.others, others[: 2 if self.lifecycle.subject == SCENE else max(len(self.others), 1)], key=len
        )

    def covers(self, subject: Subject, evidence: Evidence) -> bool:
        """Each of a pair is watched, and the whole view too, but what they do together is one incident."""
        if SCENE in (subject, self.lifecycle.subject):
            return True
        return (
            self.lifecycle.covers(subject)
            or subject in self.others
            or self.lifecycle.subject in evidence.others
        )


@dataclass
class Incidents:
    """This holds the open incidents of one kind on one camera, and the subjects who might begin one."""

    source: str
    spec: KindSpec
    new_id: Callable[[str, float, Subject], str]
    _watches: dict[Subject, _Watch] = field(default_factory=dict)
    _open: dict[str, _Incident] = field(default_factory=dict)

    def update(
        self, observation: Observation, evidence: Mapping[Subject, Evidence], may_begin: bool = True
    ) -> list[Alert]:
        if not (evidence or self._watches or self._open):
            return []
        time = observation.time
        self.watch(time, evidence)
        if not self._open and not any(self._watches[subject].is_active for subject in evidence):
            return []
        alerts = [
            alert for incident in list(self._open.values()) for alert in self._advance(incident, observation)
        ]
        for subject in sorted(evidence, key=lambda subject: -evidence[subject].early.membership):
            watch = self._watches[subject]
            if covering := [each for each in self._open.values() if each.covers(subject, watch.evidence)]:
                watch.is_armed = False
                # The flow may show a struggle before it shows whose, which a pair then tells.
                if covering[0].lifecycle.subject == SCENE != subject and watch.is_active:
                    covering[0].involve((subject, *watch.evidence.others))
            elif may_begin and watch.is_armed and watch.opens(time):
                alerts.extend(self._begin(subject, watch, observation))
        return alerts

    def finish(self, last: Observation, may_begin: bool) -> list[Alert]:
        """Decide what is undecided on what was seen, and end everything, since the input has ended."""
        time, alerts = last.time, list[Alert]()
        for subject, watch in (
            self._watches.items() if self.spec.lifecycle.has_aftermath and may_begin else ()
        ):
            is_clear = (
                watch.seen_at == time and watch.confirmed.is_above and watch.evidence.confirmed.stands_alone()
            )
            is_covered = any(each.covers(subject, watch.evidence) for each in self._open.values())
            if is_clear and watch.is_armed and not is_covered:
                alerts += self._begin(subject, watch, last)
        for incident in list(self._open.values()):
            if not incident.is_confirmed:
                alerts.append(self._decide_at_end(incident, last))
            if incident.is_confirmed and not incident.is_closed:
                alerts.append(self._end(incident, time, "input ended", "still open when the input ended"))
        return alerts

    def take_up(self, spec: KindSpec) -> None:
        """Carry on under another spec of the same kind."""
        self.spec = spec
        for watch in (*self._watches.values(), *(incident.watch for incident in self._open.values())):
            watch.early.trigger, watch.confirmed.trigger = spec.early, spec.confirmed

    def snapshot(self) -> list[OpenIncident]:
        """Return those that are open."""
        return [
            OpenIncident(each.latest, each.lifecycle.spot)
            for each in self._open.values()
            if each.latest and not each.is_closed
        ]

    def in_view(self, observation: Observation) -> list[str]:
        present = {track.id for track in observation.everything}
        return [each.id for each in self._open.values() if each.lifecycle.subject in present]

    def resume(self, alert: Alert, spot: Spot | None, nobody: Observation) -> None:
        """Carry on with a confirmed incident whose people are no longer known by their ids."""
        lifecycle = self.spec.lifecycle(_UNSEEN if spot else SCENE, nobody, spot and spot.within(nobody.size))
        watch = _Watch(_Hold(self.spec.early), _Hold(self.spec.confirmed), NO_EVIDENCE, nobody.time)
        self._open[alert.id] = _Incident(
            alert.id, lifecycle, watch, nobody.time, NO_EVIDENCE.early, (), is_confirmed=True, latest=alert
        )

    def close(self, incident_id: str) -> None:
        """End an incident with no alert. What it leaves behind, such as someone still down, is no new one."""
        incident = self._open.get(incident_id)
        if incident and incident.is_confirmed and incident.lifecycle.has_aftermath:
            incident.is_closed = True
        elif incident:
            del self._open[incident_id]

    def _decide_at_end(self, incident: _Incident, last: Observation) -> Alert:
        time = last.time
        if incident.watch.confirmed.is_above and not incident.lifecycle.is_undone(last):
            return self._confirm(incident, time, incident.watch.evidence.confirmed, at_end=True)
        is_too_soon = time - incident.begun_at < _TOO_SOON_SECONDS
        if (
            is_too_soon
            and incident.clearest_start.membership >= _SURE_START
            and incident.lifecycle.has_happened(last)
        ):
            return self._confirm(incident, time, incident.clearest_start, at_end=True)
        return self._withdraw(incident, time, at_end=True)

    def watch(self, time: float, evidence: Mapping[Subject, Evidence]) -> None:
        self._watches = {s: w for s, w in self._watches.items() if time - w.seen_at < FORGET_SECONDS}
        for subject, degrees in evidence.items():
            if subject not in self._watches:
                self._watches[subject] = _Watch(_Hold(self.spec.early), _Hold(self.spec.confirmed), degrees)
            watch = self._watches[subject]
            watch.evidence, watch.seen_at = degrees, time
            watch.early.update(time, degrees.early.membership)
            watch.confirmed.update(time, degrees.confirmed.membership)
            if watch.is_active:
                watch.active_at = time
            watch.is_armed |= time - watch.active_at >= _REARM_SECONDS

    def _begin(self, subject: Subject, watch: _Watch, observation: Observation) -> Iterator[Alert]:
        time = observation.time
        lifecycle = self.spec.lifecycle(subject, observation, _spot_of(subject, observation))
        incident_id = self.new_id(self.spec.name, time, subject)
        incident = _Incident(incident_id, lifecycle, watch, time, watch.evidence.early, watch.evidence.others)
        self._open[incident.id], watch.is_armed = incident, False
        degree = watch.evidence.early if watch.early.is_above else watch.evidence.confirmed
        yield self._alert(incident, "early", time, degree.membership, degree.why(), raised_by=degree.source)
        # Its start was missed, and it is late already.
        if lifecycle.has_aftermath and watch.confirmed.fires(time):
            yield self._confirm(incident, time, watch.evidence.confirmed)

    def _advance(self, incident: _Incident, observation: Observation) -> Iterator[Alert]:
        time, lifecycle = observation.time, incident.lifecycle
        watches = [self._watches.get(subject) for subject in (lifecycle.subject, *incident.others, SCENE)]
        in_view = [watch for watch in watches if watch and watch.seen_at == time]
        watch = incident.watch = max(
            in_view, key=lambda watch: watch.confirmed.membership, default=incident.watch
        )
        over = lifecycle.follow(observation, any(watch.is_active for watch in in_view))
        is_sudden = watch.early.is_above and watch.confirmed.fires(time)
        if incident.is_confirmed and is_sudden and lifecycle.has_recurred(observation):
            over, watch.is_armed = ("recovered", "it had ended unseen, and has happened again"), True
        if incident.is_closed:
            if over or time - watch.seen_at > _CLOSED_SECONDS:
                del self._open[incident.id]
            return
        if incident.is_confirmed:
            if over:
                yield self._end(incident, time, *over)
            return
        if any(watch.early.is_above for watch in in_view):
            incident.begun_at = time
            incident.involve(watch.evidence.others)
            incident.clearest_start = max(
                incident.clearest_start, watch.evidence.early, key=lambda d: d.membership
            )
        # Someone who drops out of sight is judged on how they last looked.
        if watch.confirmed.fires(time) if in_view else watch.confirmed.is_above:
            if in_view or time - watch.seen_at >= _LOST_SECONDS:
                yield self._confirm(incident, time, watch.evidence.confirmed)
        elif time - incident.begun_at > _PATIENCE_SECONDS and not watch.confirmed.is_above:
            yield self._withdraw(incident, time)

    def _confirm(self, incident: _Incident, time: float, degree: Degree, at_end: bool = False) -> Alert:
        incident.is_confirmed = True
        incident.involve(incident.watch.evidence.others)
        return self._alert(
            incident,
            "confirmed",
            time,
            degree.membership,
            degree.why(),
            at_end=at_end,
            raised_by=degree.source,
        )

    def _withdraw(self, incident: _Incident, time: float, at_end: bool = False) -> Alert:
        return self._end(incident, time, "withdrawn", "what followed did not bear it out", at_end)

    def _end(self, incident: _Incident, time: float, reason: str, why: str, at_end: bool = False) -> Alert:
        del self._open[incident.id]
        return self._alert(incident, "ended", time, incident.watch.confirmed.membership, why, reason, at_end)

    def _alert(
        self,
        incident: _Incident,
        stage: Stage,
        time: float,
        membership: float,
        why: str,
        reason: str | None = None,
        at_end: bool = False,
        raised_by: str = "",
    ) -> Alert:
        tracks = tuple(track for track in (incident.lifecycle.subject, *incident.others) if track >= 0)
        incident.latest = Alert(
            incident.id,
            self.source,
            self.spec.name,
            stage,
            time,
            tracks,
            membership,
            why,
            reason,
            at_end,
            raised_by=raised_by,
        )
        return incident.latest


def _spot_of(subject: Subject, observation: Observation) -> Spot | None:
    for body in (Body.of(track) for track in observation.everything if track.id == subject):
        stature = (
            observation.bodies[subject].stature if subject in observation.bodies else body.apparent_stature
        )
        return Spot(observation.size, (body.left, body.top, body.right, body.bottom), stature)
    return None
