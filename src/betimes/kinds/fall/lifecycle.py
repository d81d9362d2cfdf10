"""A fall lasts until the person who fell is up, under whatever track id."""

import math

import numpy as np

from betimes.core import boxes
from betimes.core.types import Observation, Spot, Track
from betimes.engine.lifecycles import Lifecycle
from betimes.features.body.landing import is_stretched
from betimes.features.body.parts import Body, tilt
from betimes.features.scene_state import SceneState
from betimes.features.stream import Subject

_UP_SECONDS = 1.0
# In standing heights.
_UP_HEIGHT, _HIPS_RISE, _TOP_RISE, _WALKED_OFF = 0.68, 0.18, 0.45, 1.2
_WALKING, _WALKED_SECONDS = 0.25, 0.5
_UP_TILT = 40  # degrees


class FallLifecycle(Lifecycle):
    """This lifecycle follows whoever fell, and tells them from those who come to help."""

    has_aftermath = True

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        assert spot, "only a person can fall"
        super().__init__(subject, observation, spot)
        self._size, self._stature = spot.size, spot.stature
        self._spot = self._last_box = np.array(spot.xyxy)  # where they lay lowest, and were last seen
        self._lowest_hips = math.nan
        own = [Body.of(track) for track in observation.tracks if track.id == subject]
        # Already lying still: their way down was not seen, so the camera may be straight above.
        was_found = any(is_stretched(body) and body.speed < _WALKING * spot.stature for body in own)
        self._found_at = self._spot if was_found else None
        self._walked, self._walked_at = 0.0, observation.time
        self._up_since: float | None = None
        self._pieces: set[int] = set()  # a body on the floor may be seen as several
        # People who cannot be them, and where each was last.
        self._others = {other.id: other.xyxy for other in observation.tracks if other.id != subject}

    @staticmethod
    def was_seen_to_start(scene: SceneState | None, subject: Subject) -> bool:
        return not scene or scene.floor.was_upright(subject)

    def covers(self, subject: Subject) -> bool:
        return subject == self.subject or subject in self._pieces

    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        track = self._find(observation)
        self._note_others(observation, track)
        if track and self._is_walking_off(track, observation.time):
            return "recovered", "up, and moving about"
        if track and self._is_up(track):
            self._up_since = observation.time if self._up_since is None else self._up_since
        else:
            self._up_since = None
        if track:
            self.subject, self._last_box = track.id, track.xyxy
            self.spot = Spot(self._size, tuple(track.xyxy.tolist()), self._stature)
            if self._up_since is None and track.xyxy[1] >= self._spot[1]:
                self._spot = track.xyxy
                self._lowest_hips = np.fmax(self._lowest_hips, Body.of(track).hips.y)
        is_over = self._up_since is not None and observation.time - self._up_since >= _UP_SECONDS
        return ("recovered", "upright again") if is_over else None

    def _find(self, observation: Observation) -> Track | None:
        holder = next((track for track in observation.tracks if track.id == self.subject), None)
        if holder and not self._is_up(holder):
            return holder
        lying = [track for track in observation.tracks if track is not holder and not self._is_up(track)]
        if holder:
            # Their id may have passed to a helper, while they still lie where they fell.
            return next((track for track in lying if boxes.iou(track.xyxy, self._spot) > 0.6), holder)
        in_view = {track.id for track in observation.tracks}
        missing = [xyxy for other, xyxy in self._others.items() if other not in in_view]
        for track in lying:
            overlap = boxes.iou(track.xyxy, self._last_box)
            is_there = boxes.share_inside(track.xyxy, boxes.grown(self._last_box, 0.3)) > 0.4
            is_helper = track.id in self._others or any(
                boxes.iou(track.xyxy, xyxy) > overlap for xyxy in missing
            )
            if is_there and not is_helper:
                return track
        return None

    def _note_others(self, observation: Observation, holder: Track | None) -> None:
        # Only those near enough to be mistaken for them are remembered once out of view.
        reach = boxes.grown(self._last_box, 0.3)
        self._others = {other: xyxy for other, xyxy in self._others.items() if boxes.shared_area(xyxy, reach)}
        for track in observation.tracks:
            if track is holder:
                continue
            is_low = boxes.extent(track.xyxy)[1] < _UP_HEIGHT * self._stature
            is_double = boxes.iou(track.xyxy, self._last_box) > 0.6
            if track.id not in self._others and (
                is_double or (is_low and boxes.shared_area(track.xyxy, reach))
            ):
                self._pieces.add(track.id)
            else:
                self._pieces.discard(track.id)
                self._others[track.id] = track.xyxy

    def _is_walking_off(self, track: Track, now: float) -> bool:
        """From above, nobody looks upright. But they are folded up again, and go faster than a crawl."""
        if self._found_at is None:
            return False
        body = Body.of(track)
        is_walking = not is_stretched(body) and body.speed > _WALKING * self._stature
        self._walked = max(self._walked + min(now - self._walked_at, 0.2) * (1 if is_walking else -0.3), 0.0)
        self._walked_at = now
        return self._walked > _WALKED_SECONDS and boxes.iou(track.xyxy, self._found_at) < 0.25

    def _is_up(self, track: Track) -> bool:
        body, stature = Body.of(track), self._stature
        torso = tilt(body.hips, body.shoulders)
        if not (body.height > 1.4 * body.width if math.isnan(torso) else torso < _UP_TILT):
            return False
        away = np.linalg.norm(boxes.centre(track.xyxy) - boxes.centre(self._spot))
        has_risen = (
            self._lowest_hips - body.hips.y > _HIPS_RISE * stature
            or self._spot[1] - body.top > _TOP_RISE * stature
        )
        is_tall = body.height > _UP_HEIGHT * stature
        return bool(
            (has_risen and is_tall) or (away > _WALKED_OFF * stature and body.height > 1.4 * body.width)
        )
