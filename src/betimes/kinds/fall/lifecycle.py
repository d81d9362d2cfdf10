"""A fall lasts until the person who fell is up."""

from dataclasses import dataclass

import numpy as np

from betimes.core import boxes
from betimes.core.types import BodyState, Observation, Spot, Track
from betimes.engine.lifecycles import Lifecycle
from betimes.features.body import floor, posture
from betimes.features.body.parts import Body
from betimes.features.body.state import is_surely_down
from betimes.features.scene_state import SceneState
from betimes.features.stream import Subject


@dataclass(frozen=True)
class RecoveryConfig:
    """These numbers say when a fall is over."""

    up_seconds: float = 1.0  # standing, which a skeleton's flicker does not last
    anyone_up_seconds: float = 3.0  # of someone standing, when nobody is left where they fell
    clear: float = 0.2  # on the floor: a look under this finds nobody down
    walking: float = 0.25  # body lengths a second, which is faster than a crawl
    walked_seconds: float = 0.5  # at that pace, for someone who is seen from above
    again_seconds: float = 5.0  # after a fall began, a landing is no longer part of it


_CONFIG = RecoveryConfig()


class FallLifecycle(Lifecycle):
    """This lifecycle follows whoever fell, and tells them from those who come to help."""

    has_aftermath = True

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        assert spot, "only a person can fall"
        super().__init__(subject, observation, spot)
        self._size, self._stature = spot.size, spot.stature
        self._lay = self._last_box = np.array(spot.xyxy)  # where they lay lowest, and were last seen
        self._time = self._began_at = observation.time
        self._up_for = self._walked = 0.0
        state = observation.bodies.get(subject)
        self._is_from_above = (
            not state or state.is_from_above or not floor.was_upright(state, observation.time)
        )
        self._is_clear = subject < 0  # nobody is known to lie there, as after a restart
        self._can_be_seen = self._is_clear or bool(state and state.look and state.look.verdict.floor > 0.5)
        self._pieces: set[int] = set()  # a body on the floor may be seen as several
        self._others = {other.id for other in observation.tracks if boxes.iou(other.xyxy, self._lay) < 0.5}
        self._note_others(
            observation, next((each for each in observation.tracks if each.id == subject), None)
        )

    @staticmethod
    def was_seen_to_start(scene: SceneState | None, subject: Subject) -> bool:
        state = scene.bodies.get(subject) if scene else None
        return not scene or not state or bool(floor.was_upright(state, scene.time))

    def has_happened(self, observation: Observation) -> bool:
        state = observation.bodies.get(self.subject)
        if not state or state.posture != "floor":
            return False
        own = (track for track in observation.tracks if track.id == self.subject)
        return (
            bool(state.look) or observation.looking == "off" or any(np.isfinite(t.joints).any() for t in own)
        )

    def is_undone(self, observation: Observation) -> bool:
        state = observation.bodies.get(self.subject)
        return state is not None and state.posture == "upright"

    def has_recurred(self, observation: Observation) -> bool:
        state = observation.bodies.get(self.subject)
        if not state or not (landing := state.landing):
            return False
        return is_surely_down(landing.verdict) and landing.since > self._began_at + _CONFIG.again_seconds

    def covers(self, subject: Subject) -> bool:
        return subject == self.subject or subject in self._pieces

    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        elapsed, self._time = min(observation.time - self._time, 0.5), observation.time
        for look in observation.looks:
            if boxes.overlap(look.xyxy, self._last_box) > 0.5:
                self._can_be_seen |= look.verdict.floor > 0.5
                self._is_clear = self._can_be_seen and look.verdict.floor < _CONFIG.clear
        track = self._find(observation)
        self._note_others(observation, track)
        if not track:
            is_anyone_up = any(state.posture == "upright" for state in observation.bodies.values())
            self._up_for = self._up_for + elapsed if self._is_clear and is_anyone_up else 0.0
            is_over = self._up_for >= _CONFIG.anyone_up_seconds
            return ("recovered", "someone is up, and nobody is on the floor there") if is_over else None
        self.subject, self._last_box = track.id, track.xyxy
        self.spot = Spot(self._size, tuple(track.xyxy.tolist()), self._stature)
        if self._is_walking_off(track, elapsed):
            return "recovered", "up, and moving about"
        if self._is_up(track, observation.bodies[track.id]):
            self._up_for += elapsed
        else:
            self._up_for = 0.0
            if track.xyxy[1] >= self._lay[1] and not self._walked:
                self._lay = track.xyxy
        return ("recovered", "upright again") if self._up_for >= _CONFIG.up_seconds else None

    def _find(self, observation: Observation) -> Track | None:
        holder = next((track for track in observation.tracks if track.id == self.subject), None)
        if holder and not self._is_up(holder, observation.bodies[holder.id]):
            return holder
        # Their id may have passed to a helper, while they still lie where they fell.
        least, place = (0.6, self._lay) if holder else (0.15, self._last_box)
        lying = (
            track
            for track in observation.tracks
            if track is not holder and boxes.iou(track.xyxy, place) > least
            if (state := observation.bodies[track.id]).posture == "floor"
            or (state.posture != "upright" and track.id not in self._others)
        )
        return next(lying, holder)

    def _note_others(self, observation: Observation, holder: Track | None) -> None:
        reach, in_view = boxes.grown(self._last_box, 0.3), {track.id for track in observation.tracks}
        if holder and (state := observation.bodies.get(holder.id)) and state.look:
            reach = boxes.union(reach, state.look.xyxy)  # their track may hold only a part of them
        self._others &= in_view
        self._pieces &= in_view
        for track in observation.tracks:
            if track is holder:
                continue
            is_low = not posture.is_standing(Body.of(track), self._stature)
            is_piece = boxes.iou(track.xyxy, self._last_box) > 0.6 or (
                is_low and boxes.shared_area(track.xyxy, reach)
            )
            if is_piece and track.id not in self._others:
                self._pieces.add(track.id)
            else:
                self._pieces.discard(track.id)
                self._others.add(track.id)

    def _is_walking_off(self, track: Track, elapsed: float) -> bool:
        """From above, nobody looks upright. But they are folded up again, and go faster than a crawl."""
        if not self._is_from_above:
            return False
        body = Body.of(track)
        is_walking = not posture.is_stretched(body) and body.speed > _CONFIG.walking * self._stature
        self._walked = max(self._walked + (elapsed if is_walking else -0.3 * elapsed), 0.0)
        return self._walked > _CONFIG.walked_seconds and boxes.iou(track.xyxy, self._lay) < 0.25

    def _is_up(self, track: Track, state: BodyState) -> bool:
        body = Body.of(track)
        if state.look and state.look.verdict.floor < _CONFIG.clear * (1 - state.look.verdict.nobody):
            return posture.has_risen(body, self._stature, self._lay)  # helped onto a chair or a bed
        return posture.has_got_up(body, self._stature, self._lay)
