"""`LookScheduler` asks the appearance network as seldom as it can, and remembers the answers."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Image, Look, Looking, Observation, Verdict
from betimes.features.body.state import CONFIG as BODIES
from betimes.features.body.tracker import BodyTracker
from betimes.perception.looking import questions
from betimes.perception.looking.impact import FlowHistory
from betimes.perception.looking.questions import Question, Region

Ask = Callable[[Image, Floats], Future[Verdict | None]]  # of a box in a picture


@dataclass(frozen=True)
class LookConfig:
    """These numbers say how often the network is asked."""

    every: float = 0.15  # seconds between searches for something to ask
    burst: int = 4  # looks that one view may take at once
    refill_seconds: float = 1.5  # for each further one, so that a crowd cannot take a whole core
    awaited_seconds: float = 2.0  # from a landing, for which others may wait for its look
    second_seconds: float = 1.0  # before a second look at a landing, since the first may catch it moving
    sure: float = 0.75  # lying: a first look over this is believed
    slight_drop: float = 0.3  # body lengths: after less, a doubtful look counts only if a second follows
    ignored_seconds: float = 10.0  # for which a shape that was nobody is left alone
    held_seconds: float = 2.0  # between looks at a changing place where someone lay untracked
    recheck_seconds: float = 15.0  # between looks at someone who moves on the floor
    changed: float = 0.8  # a place has changed when it correlates less than this with how it looked
    emptied: float = 0.4  # and under this, whoever lay there may have gone
    moved: float = 0.2  # as they may have if their box overlaps the look's less than this
    survey_seconds: float = 5.0  # after a view begins or a shape settles, it is searched for someone lying
    gap_seconds: float = 5.0  # with no picture, after which anything may have happened
    after_gap: tuple[float, float] = (0.5, 5.0)  # seconds from missing frames, in which low shapes get a look
    hurried_seconds: float = 10.0  # on a busy machine, between looks at anything but a landing
    survey_every: float = 15.0  # seconds between such searches, at the least


_CONFIG = LookConfig()


class LookScheduler:
    """The scheduler of one view goes by movement and tracks alone, never by a behaviour's score."""

    def __init__(self, ask: Ask, survey: Callable[[Image], list[Floats]]) -> None:
        self._survey = survey
        self._ask, self._bodies, self._flows = ask, BodyTracker(), FlowHistory()
        self._pending: deque[tuple[Question, Future[Verdict | None], Image]] = deque()
        self._past: deque[tuple[Look, Image]] = deque(maxlen=32)  # with how each place looked
        self._wanted: list[tuple[float, Question]] = []  # with when each is due
        self._shapes: list[Question] = []  # that no track follows, and since when each has been there
        self._searched_at = self._moved_at = self._view_began_at = self._surveyed_at = -math.inf
        self._awaited_until, self._is_working = -math.inf, True
        self.resumed_at = -math.inf  # the first frame after the latest gap
        self.is_hurried, self._idly_asked_at = False, -math.inf
        self._allowance, self._time = float(_CONFIG.burst), 0.0

    @property
    def looking(self) -> Looking:
        return "off" if not self._is_working else "waiting" if self._time < self._awaited_until else "idle"

    @property
    def is_expecting(self) -> bool:
        """Say whether a look may be due or answered soon, although the picture is still."""
        return (
            bool(self._pending)
            or any(due < self._time + 3 for due, _ in self._wanted)
            or self._time - self._moved_at < 0.5
            or self._time - self.resumed_at < _CONFIG.after_gap[1]
        )

    @property
    def held(self) -> list[Floats]:
        """Return the places where looks have found someone on the floor."""
        return [person.track.xyxy for person in self._bodies.people if person.is_seen_down]

    def look_at(self, xyxy: Floats) -> None:
        """Ask about a place at the next frame, such as where someone lay before a restart."""
        self._wanted.append((self._time, Question(xyxy, self._time)))

    def update(
        self, image: Image, seen: Observation, blobs: Sequence[Floats] | None, is_last: bool = False
    ) -> Observation:
        """Add any looks that have been answered. The image is the part inside `seen.edges`."""
        time = seen.time
        self._allowance = min(self._allowance + (time - self._time) / _CONFIG.refill_seconds, _CONFIG.burst)
        is_after_gap, self._time = time - self._time > _CONFIG.gap_seconds, time
        self._flows.add(seen)
        if self._flows.fastest > 0.1 * max(seen.size):
            self._moved_at = time
        if seen.is_new_view or is_after_gap:
            self._view_began_at = time
        known = self._bodies.update(seen)
        if blobs is not None and (is_last or time - self._searched_at >= _CONFIG.every):
            self._searched_at = time
            regions = questions.regions_of(known, self._bodies.people, blobs, time - self._view_began_at < 3)
            self._note_shapes(regions, time)
            self._search_for_the_unmoving(image, known)
            if self._allowance >= 1 and len(self._pending) < 2:
                question = next(self._questions(image, known, regions, is_last), None)
                if question:
                    self._allowance -= 1
                    box = question.xyxy - seen.edges[:2] * 2
                    self._pending.append((question, self._ask(image, box), _thumbnail(image, box)))
        looks = tuple(self._answers(seen, is_last))
        if looks or is_last:
            self._awaited_until = -math.inf
        seen = replace(seen, looks=looks, looking=self.looking, has_update=seen.has_update or bool(looks))
        if looks:
            self._bodies.update(seen)
        return seen

    def _answers(self, seen: Observation, waits: bool) -> Iterator[Look]:
        while self._pending and (waits or self._pending[0][1].done()):
            (xyxy, since, impact), answer, thumbnail = self._pending.popleft()
            verdict = answer.result()
            self._is_working = verdict is not None
            if verdict:
                look = Look(self._time, since, xyxy, verdict, impact)
                is_believed = not _needs_second(look, seen) or self._looks_at(
                    xyxy, since - _CONFIG.second_seconds
                )
                self._past.append((look, thumbnail))
                if is_believed:
                    yield look

    def _questions(
        self, image: Image, seen: Observation, regions: list[Region], is_last: bool
    ) -> Iterator[Question]:
        """Yield what is worth asking now, the most urgent first."""
        free = [
            r for r in regions if all(boxes.overlap(r.xyxy, each.xyxy) < 0.5 for each, *_ in self._pending)
        ]
        for region in free:
            state = seen.bodies.get(region.person or 0)
            if (
                state
                and state.posture == "floor"
                and state.look
                and state.look.verdict.lying > BODIES.lying
                and seen.time - state.posture_since > 4
            ):
                continue  # they have nowhere to fall to
            question, has_landed = questions.landing_in(region, seen, self._flows)
            if question and self._is_open(question, region, seen, is_last):
                if not self._looks_at(question.xyxy, question.since):
                    self._awaited_until = max(self._awaited_until, question.since + _CONFIG.awaited_seconds)
                if has_landed or is_last:
                    yield question
        if _CONFIG.after_gap[0] < seen.time - self.resumed_at < _CONFIG.after_gap[1]:
            lately, held = max(self.resumed_at, seen.time - 2 * _CONFIG.second_seconds), self.held
            for region in free:
                is_suspect = questions.may_have_fallen(region, seen, self.resumed_at)
                # A look beside someone who has been found would find them again.
                is_beside = any(boxes.shared_area(region.xyxy, xyxy) for xyxy in held)
                if is_suspect and not is_beside and not self._looks_at(region.xyxy, lately):
                    yield Question(region.xyxy, self.resumed_at)
        has_waited = seen.time - self._idly_asked_at > _CONFIG.hurried_seconds
        if not (is_last or self._pending) and (has_waited or not self.is_hurried):
            for question in self._idle_questions(image, seen, regions, free):
                self._idly_asked_at = seen.time
                yield question

    def _idle_questions(
        self, image: Image, seen: Observation, regions: list[Region], free: list[Region]
    ) -> Iterator[Question]:
        """Yield what is worth asking about people who have not just landed."""
        for due, wanted in list(self._wanted):
            if due <= seen.time:
                self._wanted = [each for each in self._wanted if each[1] is not wanted]
                yield wanted
        yield from self._rechecks(image, seen, regions)
        for region in free:
            if (question := questions.stay_in(region, seen)) and not self._looks_at(
                question.xyxy, seen.time - 5
            ):
                yield question

    def _search_for_the_unmoving(self, image: Image, seen: Observation) -> None:
        """Survey a new view, or one where a new shape has settled, and ask about what no track explains."""
        time, changes = seen.time, [self._view_began_at, *(shape.since for shape in self._shapes)]
        since = min((at for at in changes if at > self._surveyed_at), default=math.inf)
        if time - since > _CONFIG.survey_seconds and time - self._surveyed_at > _CONFIG.survey_every:
            self._surveyed_at, self._wanted = time, []
            for xyxy in (place + seen.edges[:2] * 2 for place in self._survey(image)):
                width, height = boxes.extent(xyxy)
                wait = 0.0 if width > 0.8 * height else questions.CONFIG.seated_seconds / 3
                self._wanted.append((time + wait, Question(xyxy, max(since, self.resumed_at))))
        if self._surveyed_at > -math.inf:
            self._wanted = [
                (due, wanted)
                for due, wanted in self._wanted
                if all(boxes.overlap(wanted.xyxy, track.xyxy) < 0.4 for track in seen.tracks)
            ]

    def _looks_at(self, xyxy: Floats, since: float) -> list[Look]:
        return [look for look, _ in self._past if look.time > since and boxes.overlap(look.xyxy, xyxy) > 0.5]

    def _is_open(self, landing: Question, region: Region, seen: Observation, is_last: bool) -> bool:
        if region.person is None:  # a curtain or a screen would be asked about again and again
            lately = self._looks_at(landing.xyxy, self._time - _CONFIG.ignored_seconds)
            if any(look.verdict.nobody > 0.9 and boxes.iou(look.xyxy, landing.xyxy) > 0.3 for look in lately):
                return False
        earlier = self._looks_at(landing.xyxy, landing.since)
        if len(earlier) != 1:
            return not earlier
        verdict, waited = earlier[0].verdict, self._time - earlier[0].time
        is_doubtful = (
            questions.CONFIG.doubtful < verdict.lying < _CONFIG.sure or verdict.floor > 0.6 > verdict.lying
        )
        is_doubtful |= _needs_second(earlier[0], seen)
        has_moved = boxes.iou(landing.xyxy, earlier[0].xyxy) < 0.5
        return (is_doubtful or (has_moved and verdict.bed < 0.6)) and waited > _CONFIG.second_seconds * (
            0.3 if is_last else 1
        )

    def _rechecks(self, image: Image, seen: Observation, regions: list[Region]) -> Iterator[Question]:
        """Look again at someone who may be on the floor, once their place has changed."""
        for id, state in seen.bodies.items():
            if not (look := state.look) or look.verdict.floor < BODIES.floor:
                continue
            age, has_moved = seen.time - look.time, boxes.iou(state.last_box, look.xyxy) < _CONFIG.moved
            settled = 0.0 if has_moved else min(look.time - state.posture_since, 60)
            if age < max(_CONFIG.held_seconds, settled / 4):
                continue
            then = next((thumbnail for past, thumbnail in self._past if past is look), None)
            now = _thumbnail(image, look.xyxy - seen.edges[:2] * 2)
            likeness = (
                _CONFIG.emptied if then is None else cv2.matchTemplate(now, then, cv2.TM_CCOEFF_NORMED)[0, 0]
            )
            # A track may stay behind on a mat, and would hide the next fall there.
            is_due = state.is_held or has_moved or age > _CONFIG.recheck_seconds
            if likeness < (_CONFIG.changed if is_due else _CONFIG.emptied):
                own = (region.xyxy for region in regions if region.person == id and not state.is_held)
                yield Question(next(own, look.xyxy), seen.time)

    def _note_shapes(self, regions: list[Region], time: float) -> None:
        self._shapes = [
            next(
                (old for old in self._shapes if boxes.iou(old.xyxy, region.xyxy) > 0.6),
                Question(region.xyxy, time),
            )
            for region in regions
            if region.person is None
        ]


def _needs_second(look: Look, seen: Observation) -> bool:
    """The legs of someone at the picture's edge, or someone seated who bows, seem to lie for a moment."""
    left, top, right, _ = seen.edges
    is_cut = look.xyxy[1] <= top + 1 or look.xyxy[0] <= left + 1 or look.xyxy[2] >= right - 1
    is_slight = look.impact.drop < _CONFIG.slight_drop and look.verdict.lying < _CONFIG.sure
    return bool(
        (is_cut or is_slight) and look.impact.speed and look.verdict.lying > questions.CONFIG.doubtful
    )


def _thumbnail(image: Image, xyxy: Floats) -> Image:
    part = image[boxes.window(xyxy, (image.shape[1], image.shape[0]))][..., 1]
    return cv2.resize(np.ascontiguousarray(part), (16, 16), interpolation=cv2.INTER_AREA)
