"""`BodyTracker` gives each person one id and one state, whatever becomes of their track."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from betimes.core import boxes
from betimes.core.types import GAP_SECONDS, Floats, Look, Observation, Track
from betimes.features.body import posture
from betimes.features.body.parts import Body
from betimes.features.body.state import CONFIG, BodyHistory, is_surely_down

RestZones = Callable[[Floats, tuple[int, int]], bool]  # says whether a box, in a picture, is in one

_HELD_IDS = 1_000_000  # and upwards, for people whom no track has followed


@dataclass(frozen=True)
class LinkConfig:
    """These numbers say when a new track is someone already known, and when a view is from above."""

    lost_seconds: float = 3.0  # for which someone who was off the floor is remembered
    down_seconds: float = 30.0  # and someone who seemed to be down; a look holds them for good
    young_seconds: float = 2.0  # a track newer than this may be someone's double
    overlap: float = 0.5  # of the smaller box, between the new track and where they were
    walking: float = 0.25  # body lengths a second
    walked_seconds: float = 3.0  # at that pace with next to nobody upright show a camera straight above
    edge: float = 0.05  # of their length: this near the picture's edge, they may just have left
    leaving_seconds: float = 1.5  # and so they may for this long after they touched a side
    noticed_seconds: float = 3.0  # within which someone who lies in view is known to be there
    most_held: int = 20  # which bounds the cost if looks keep erring


_LINKS = LinkConfig()


class BodyTracker:
    """The tracker adds `bodies` to each observation of one view.

    A track that begins where someone went down or lay gets their id. Someone whom a look has found on the
    floor stays in `tracks`, as a still box, for as long as no later look says otherwise.
    """

    def __init__(self, in_rest_zone: RestZones = lambda *_: False) -> None:
        self.in_rest_zone = in_rest_zone
        self._people: dict[int, BodyHistory] = {}  # by the id that perception last gave them
        self._furniture: Floats = np.empty((0, 4))
        self._began_at, self._pictured_at = 0.0, np.inf
        self._unwatched_at = -np.inf  # when frames were last missing
        self._walked = self._walked_upright = 0.0  # seconds, of everyone in this view
        self._next_held, self._size = _HELD_IDS, (0, 0)
        self._last = Observation(0.0, (0, 0), ())

    def update(self, observation: Observation) -> Observation:
        if observation.furniture is not None:
            self._furniture = observation.furniture
        if observation.size != self._size:
            self._people, self._size = {}, observation.size
        if observation.is_new_view:
            self._began_at = observation.time
        if observation.has_picture:
            is_missing = observation.is_thinned or observation.time - self._pictured_at > GAP_SECONDS
            self._unwatched_at = observation.time if is_missing else self._unwatched_at
            self._pictured_at = observation.time
        if not (observation.tracks or observation.looks or self._people):
            self._last = observation
            return observation
        if observation.has_update or observation.looks:
            self._last = self._updated(observation)
        return replace(observation, tracks=self._last.tracks, bodies=self._last.bodies)

    @property
    def people(self) -> Collection[BodyHistory]:
        """Return everyone who is known, with those who have just dropped out of sight."""
        return self._people.values()

    def _updated(self, observation: Observation) -> Observation:
        time = observation.time
        self._follow(observation.tracks, time)
        for look in observation.looks:
            self._place(look, observation)
        self._people = {key: person for key, person in self._people.items() if _is_kept(person, time)}
        tracks, bodies, is_from_above = (
            [],
            {},
            self._walked > _LINKS.walked_seconds + 10 * self._walked_upright,
        )
        for person in self._people.values():
            if person.seen_at < time:
                if not (person.is_held_by_look and observation.has_picture):
                    continue
                person.track = _held(person.id, person.look.xyxy if person.look else person.track.xyxy)
            elif person.track.id != person.id:
                person.track = replace(person.track, id=person.id)
            xyxy = person.track.xyxy
            tracks.append(person.track)
            bodies[person.id] = person.update(
                observation,
                self._is_on_furniture(xyxy),
                self.in_rest_zone(xyxy, observation.size),
                is_from_above,
                (self._began_at + _LINKS.noticed_seconds, self._unwatched_at + _LINKS.noticed_seconds),
            )
        for track in tracks:
            if Body.of(track).speed > _LINKS.walking * bodies[track.id].stature:
                elapsed = min(time - self._last.time, 0.2)
                self._walked += elapsed
                self._walked_upright += elapsed if bodies[track.id].upright_at == time else 0.0
        order = {self._people[track.id].id: at for at, track in enumerate(observation.tracks)}
        tracks.sort(key=lambda track: order.get(track.id, len(order)))
        return replace(observation, tracks=tuple(tracks), bodies=bodies)

    def _follow(self, tracks: Iterable[Track], time: float) -> None:
        for track in tracks:
            if not (person := self._people.get(track.id)):
                taken = any(each.id == track.id for each in self._people.values())
                person = self._people[track.id] = BodyHistory(
                    self._new_id() if taken else track.id, track, time
                )
            person.track, person.seen_at = track, time
        for key, lost in [(key, person) for key, person in self._people.items() if person.seen_at < time]:
            if heir := max(self._heirs(lost, time), key=lambda each: each[0], default=None):
                lost.track, lost.seen_at = self._people[heir[1]].track, time
                self._people[heir[1]] = self._people.pop(key)

    def _heirs(self, lost: BodyHistory, time: float) -> Iterator[tuple[float, int]]:
        """A helper has walked there, or stands; whoever fell, or is getting up, has done neither."""
        for key, person in self._people.items():
            is_young = time - person.born_at < _LINKS.young_seconds and person.born_at > lost.born_at
            is_double = lost.is_seen_down and boxes.iou(person.track.xyxy, lost.track.xyxy) > _LINKS.overlap
            if person.seen_at < time or not (is_young or is_double):
                continue
            if lost.hidden_since < time and boxes.shared_area(person.track.xyxy, lost.track.xyxy):
                yield 0.0, key
            overlap = boxes.overlap(person.track.xyxy, lost.track.xyxy)
            if overlap > _LINKS.overlap and not posture.is_standing(Body.of(person.track), lost.stature):
                yield overlap, key

    def _place(self, look: Look, observation: Observation) -> None:
        time = observation.time
        there = [p for p in self._people.values() if boxes.overlap(p.track.xyxy, look.xyxy) > _LINKS.overlap]
        # The network sees round the box too, so a scrap of foreground beside someone is a look at them.
        there = there or [
            p for p in self._people.values() if boxes.shared_area(p.track.xyxy, boxes.grown(look.xyxy, 0.2))
        ]
        low = [p for p in there if p.is_seen_down or not posture.is_standing(Body.of(p.track), p.stature)]
        person = max(low or there, key=lambda p: boxes.iou(p.track.xyxy, look.xyxy), default=None)
        if not low and is_surely_down(look.verdict):
            is_theirs = person and boxes.iou(person.track.xyxy, look.xyxy) > CONFIG.same_place
            held = sum(each.seen_at < time for each in self._people.values())
            if not is_theirs and held < _LINKS.most_held:
                person = BodyHistory(
                    id := self._new_id(),
                    _held(id, look.xyxy),
                    look.since - 1e-3,
                    look.since > self._began_at + 1,
                )
                self._people[id] = person
        if person:
            reach = boxes.grown(look.xyxy, 0.1)
            beside = (
                other.seen_down_at < look.since - 1
                and boxes.overlap(other.track.xyxy, reach) > _LINKS.overlap
                for other in self._people.values()
                if other is not person
            )
            person.take_look(look, any(beside), self._may_be_hidden(person, look, observation))

    def _may_be_hidden(self, person: BodyHistory, look: Look, observation: Observation) -> bool:
        """A track also ends on nobody at the picture's edge, in a crowd, or when it slips off its person."""
        left, _, right, bottom = observation.edges
        reach = boxes.grown(look.xyxy, _LINKS.edge)
        is_inside = left < reach[0] and reach[2] < right and reach[3] < bottom
        others = (other for other in self._people.values() if other is not person)
        has_left = observation.time - person.at_side_at < _LINKS.leaving_seconds
        return (
            bool(is_inside)
            and not has_left
            and not any(boxes.shared_area(o.track.xyxy, boxes.grown(look.xyxy, 1.0)) for o in others)
        )

    def _new_id(self) -> int:
        self._next_held += 1
        return self._next_held

    def _is_on_furniture(self, xyxy: Floats) -> bool:
        """Someone on the floor before a sofa hides it too, but is not on it all the way down."""
        if not len(self._furniture):
            return False
        x, middle = boxes.centre(xyxy)
        low = (middle + 3 * xyxy[3]) / 4
        return any(
            left < x < right and low < bottom and top < xyxy[3]
            for left, top, right, bottom in self._furniture
        )


def _is_kept(person: BodyHistory, time: float) -> bool:
    return person.is_seen_down or time - person.seen_at < (
        _LINKS.down_seconds if person.is_down else _LINKS.lost_seconds
    )


def _held(id: int, xyxy: Floats) -> Track:
    return Track.of_object(id, "person", xyxy, np.zeros(2), measured=False)


def with_bodies(observations: Iterable[Observation]) -> Iterator[Observation]:
    """Add the people's states to some observations, as the pipeline does."""
    return map(BodyTracker().update, observations)
