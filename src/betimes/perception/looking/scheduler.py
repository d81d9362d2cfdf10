"""`LookScheduler` asks the appearance network as seldom as it can, and remembers the answers."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Image, Look, Observation, Verdict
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
    second_seconds: float = 1.0  # before a second look at a landing, since the first may catch it moving
    doubtful: float = 0.15  # on the floor: a first look under this is believed
    sure: float = 0.75  # lying: a first look over this is believed
    memory_seconds: float = 120.0  # for which a shape that was looked at is left alone
    held_seconds: float = 2.0  # between looks at a changing place where someone lay untracked
    recheck_seconds: float = 15.0  # between looks at someone who moves on the floor
    changed: float = 0.8  # a place has changed when it correlates less than this with how it looked
    survey_seconds: float = 4.0  # of stillness in a new view, before it is searched for someone lying


_CONFIG = LookConfig()


class LookScheduler:
    """The scheduler of one view goes by movement and tracks alone, never by a behaviour's score."""

    def __init__(self, ask: Ask) -> None:
        self._ask, self._bodies, self._flows = ask, BodyTracker(), FlowHistory()
        self._pending: deque[tuple[float, Question, Future[Verdict | None]]] = deque()
        self._past: deque[tuple[Look, Image]] = deque(maxlen=32)  # with how each place looked
        self._thumbnails: deque[Image] = deque()  # of the pending places
        self._wanted: list[Floats] = []
        self._shapes: list[Question] = []  # that no track follows, and since when each has been there
        self._survey: Iterator[Floats] | None = None
        self._searched_at = self._moved_at = self._view_began_at = -math.inf
        self._allowance, self._time = float(_CONFIG.burst), 0.0

    @property
    def is_expecting(self) -> bool:
        """Say whether a look may be due or answered soon, although the picture is still."""
        return bool(self._pending or self._wanted) or self._time - self._moved_at < 2.5

    def look_at(self, xyxy: Floats) -> None:
        """Ask about a place at the next frame, such as where someone lay before a restart."""
        self._wanted.append(xyxy)

    def update(
        self, image: Image, seen: Observation, blobs: Sequence[Floats] | None, is_last: bool = False
    ) -> tuple[Look, ...]:
        """Return the looks that have been answered. The image is the part inside `seen.edges`."""
        time = seen.time
        self._allowance = min(self._allowance + (time - self._time) / _CONFIG.refill_seconds, _CONFIG.burst)
        self._time = time
        self._flows.add(seen)
        if self._flows.fastest > 0.05 * max(seen.size):
            self._moved_at = time
        if seen.is_new_view:
            self._view_began_at, self._survey = time, questions.survey_of(seen.edges)
        known = self._bodies.update(seen)
        if blobs is not None and (is_last or time - self._searched_at >= _CONFIG.every):
            self._searched_at = time
            regions = questions.regions_of(known, self._bodies.lately_lost(time), blobs)
            self._note_shapes(regions, time)
            if self._allowance >= 1 and len(self._pending) < 2:
                question = next(self._questions(image, known, regions, is_last), None)
                if question:
                    self._allowance -= 1
                    box = question.xyxy - seen.edges[:2] * 2
                    self._pending.append((time, question, self._ask(image, box)))
                    self._thumbnails.append(_thumbnail(image, box))
        looks = tuple(self._answers(is_last))
        if looks:
            self._bodies.update(replace(seen, looks=looks))
        return looks

    def _answers(self, waits: bool) -> Iterator[Look]:
        while self._pending and (waits or self._pending[0][2].done()):
            (time, (xyxy, since, impact), answer), thumbnail = (
                self._pending.popleft(),
                self._thumbnails.popleft(),
            )
            if verdict := answer.result():
                self._past.append((look := Look(time, since, xyxy, verdict, impact), thumbnail))
                yield look

    def _questions(
        self, image: Image, seen: Observation, regions: list[Region], is_last: bool
    ) -> Iterator[Question]:
        """Yield what is worth asking now, the most urgent first."""
        free = [
            r for r in regions if all(boxes.overlap(r.xyxy, each.xyxy) < 0.5 for _, each, _ in self._pending)
        ]
        for region in free:
            state = seen.bodies.get(region.person or 0)
            if state and state.posture == "floor" and state.look and seen.time - state.posture_since > 4:
                continue  # they have nowhere to fall to
            question = questions.landing_in(region, seen, self._flows, is_last)
            if question and self._is_open(question, is_last):
                yield question
        if is_last or self._pending:
            return
        while self._wanted:
            yield Question(self._wanted.pop(), seen.time)
        yield from self._rechecks(image, seen, regions)
        for region in free:
            if (question := questions.stay_in(region, seen)) and not self._looks_at(
                question.xyxy, seen.time - 5
            ):
                yield question
        for shape in self._shapes:
            is_due = seen.time - shape.since > questions.CONFIG.low_seconds
            if is_due and not self._looks_at(
                shape.xyxy, max(seen.time - _CONFIG.memory_seconds, shape.since - 1)
            ):
                yield shape
        is_quiet = seen.time - max(self._moved_at, self._view_began_at) > _CONFIG.survey_seconds
        if is_quiet and self._survey and self._allowance > _CONFIG.burst - 1:
            for part in self._survey:
                if all(boxes.overlap(part, track.xyxy) < 0.3 for track in seen.tracks):
                    yield Question(part, self._view_began_at)

    def _looks_at(self, xyxy: Floats, since: float) -> list[Look]:
        return [look for look, _ in self._past if look.time > since and boxes.overlap(look.xyxy, xyxy) > 0.5]

    def _is_open(self, landing: Question, is_last: bool) -> bool:
        earlier = self._looks_at(landing.xyxy, landing.since)
        if len(earlier) != 1:
            return not earlier
        verdict, waited = earlier[0].verdict, self._time - earlier[0].time
        is_doubtful = verdict.floor > _CONFIG.doubtful and verdict.lying < _CONFIG.sure
        has_moved = boxes.iou(landing.xyxy, earlier[0].xyxy) < 0.5
        return (is_doubtful or has_moved) and waited > _CONFIG.second_seconds * (0.3 if is_last else 1)

    def _rechecks(self, image: Image, seen: Observation, regions: list[Region]) -> Iterator[Question]:
        """Look again at someone on the floor, but only once their place has changed."""
        for id, state in seen.bodies.items():
            if not (look := state.look) or state.posture != "floor":
                continue
            wait = _CONFIG.held_seconds if state.is_held else _CONFIG.recheck_seconds
            if seen.time - look.time < max(wait, min(look.time - state.posture_since, 60) / 4):
                continue
            then = next((thumbnail for past, thumbnail in self._past if past is look), None)
            now = _thumbnail(image, look.xyxy - seen.edges[:2] * 2)
            if then is None or cv2.matchTemplate(now, then, cv2.TM_CCOEFF_NORMED)[0, 0] < _CONFIG.changed:
                own = (region.xyxy for region in regions if region.person == id and not state.is_held)
                yield Question(next(own, look.xyxy), state.posture_since)

    def _note_shapes(self, regions: list[Region], time: float) -> None:
        self._shapes = [
            next(
                (old for old in self._shapes if boxes.iou(old.xyxy, region.xyxy) > 0.6),
                Question(region.xyxy, time),
            )
            for region in regions
            if region.person is None
        ]


def _thumbnail(image: Image, xyxy: Floats) -> Image:
    part = image[boxes.window(xyxy, (image.shape[1], image.shape[0]))][..., 1]
    return cv2.resize(np.ascontiguousarray(part), (16, 16), interpolation=cv2.INTER_AREA)
