"""This keeps one person's `BodyState` up to date, from their track and from any looks at them."""

import math
from dataclasses import dataclass

from betimes.core import boxes
from betimes.core.types import BodyState, Floats, Look, Observation, Posture, Track, Verdict
from betimes.features.body import posture
from betimes.features.body.parts import Body, Stature
from betimes.features.signal_history import Peaks


@dataclass(frozen=True)
class BodyConfig:
    """These numbers say when a person counts as on the floor, and as still."""

    lying: float = 0.6  # a look this sure that they lie on the floor decides by itself
    floor: float = 0.4  # a look this sure that they are on the floor bears out their shape
    surely_floor: float = 0.95  # and one this sure needs no shape; a low seat can reach 0.9
    low_or_bent: float = 0.9  # a look this sure of the two together rules out a seat
    crouch_seconds: float = 30.0  # of stillness, which no crouch lasts
    gone: float = 0.75  # a look this sure of nobody, where someone has just dropped, finds them hidden
    hidden_sinking: float = 0.75  # body lengths a second; most crouching is slower
    hidden_drop: float = 0.38  # body lengths in one movement
    hidden_seconds: float = 5.0  # for which they are taken to be there, with nothing to show for it
    same_place: float = 0.4  # the overlap of two boxes of someone who has stayed put
    up_seconds: float = 1.0  # standing, after which a look at them on the floor no longer holds
    off_seconds: float = 3.0  # off the floor, after which their time there starts again
    still_speed: float = 0.12  # body lengths a second: breathing and noise are slower
    still_seconds: float = 1.0  # over which that speed is averaged, so that a twitch does not count
    drop_seconds: float = 0.8  # a fall's descent takes about 0.6 s
    drop_memory: float = 3.0  # seconds for which a drop is remembered
    roll_seconds: float = 4.0  # from a bed to the floor, for someone who rolled off it
    roll_drop: float = 0.4  # of their height in bed


CONFIG = BodyConfig()


def is_surely_down(verdict: Verdict) -> bool:
    return verdict.lying > CONFIG.lying or verdict.floor > CONFIG.surely_floor


class BodyHistory:
    """This holds what one person's past adds to each new sight of them."""

    def __init__(self, id: int, track: Track, time: float, came_down: bool = False) -> None:
        self.id, self.track = id, track
        self.born_at = self.seen_at = self._time = time
        self.look: Look | None = None
        self.seen_down_at = math.inf  # since when looks have said that they are on the floor
        self.hidden_since = math.inf
        self.at_side_at = -math.inf  # when they were last cut by a side of the picture
        self._landing: Look | None = None
        self._stature, self._uprightness = Stature(), posture.Uprightness()
        self._stature.update(Body.of(track), 0.0)
        self._standing: Body | None = None  # as they last stood
        self._place = self._looked_box = track.xyxy
        self._settled_at = self._still_since = self._since = time
        self._upright_at = -math.inf
        self._posture: Posture = "seated"
        self._rested: tuple[float, Floats] | None = None  # when and where they last lay on a bed
        self._speed = self._up_for = self._off_for = 0.0
        self._highest: Peaks[float] = Peaks(CONFIG.drop_seconds)
        self._drops: Peaks[tuple[float, float]] = Peaks(CONFIG.drop_memory)
        self._is_sure = self._rolled_out = self._was_unwatched = False
        self._came_down = came_down

    @property
    def stature(self) -> float:
        return self._stature.pixels

    @property
    def is_down(self) -> bool:
        return self._posture == "floor"

    @property
    def is_seen_down(self) -> bool:
        return self.seen_down_at < math.inf

    @property
    def is_held_by_look(self) -> bool:
        return self.is_seen_down or self.hidden_since < math.inf

    def head_drop(self, now: float) -> tuple[float, float]:
        """Return the most that their top has lately sunk in one movement, in pixels, and when."""
        return self._drops.best(now) or (0.0, now)

    def take_look(self, look: Look, is_beside_another: bool, may_be_hidden: bool) -> None:
        """Beside someone who was down already, a look may be seeing them."""
        has_dropped = look.impact.sinking > CONFIG.hidden_sinking and look.impact.drop > CONFIG.hidden_drop
        is_hidden = may_be_hidden and self._is_sure and has_dropped and look.verdict.nobody > CONFIG.gone
        self.hidden_since = min(self.hidden_since, look.time) if is_hidden else math.inf
        verdict, was_down = look.verdict, self.is_seen_down
        # With no track on them, nothing else says that anyone is still there.
        is_followed = look.time - self.seen_at < 1
        has_shape = (was_down and is_followed) or self._seems_down(Body.of(self.track))
        is_borne_out = verdict.floor > CONFIG.floor and has_shape
        was_lying = self.look is not None and self.look.verdict.lying > CONFIG.floor
        is_new = (self.seen_down_at >= look.since - 1 or not was_lying) and not is_beside_another
        self._landing = look if is_new and look.impact.speed else None
        if is_borne_out or (is_surely_down(verdict) and not is_beside_another):
            self.seen_down_at = min(self.seen_down_at, look.since)
            self._came_down |= not was_down and look.impact.drop > 0
        else:
            self.seen_down_at = math.inf
        if was_down and not is_followed:  # they were looked at again because something moved
            self._still_since = look.time
        self.look, self._looked_box = look, self.track.xyxy

    def update(
        self,
        observation: Observation,
        is_on_bed: bool,
        is_in_rest_zone: bool,
        is_from_above: bool,
        unwatched: tuple[float, float],
    ) -> BodyState:
        """Take in a sight of them. If they came down within the `unwatched` span, it was not seen how."""
        time, track, body = observation.time, self.track, Body.of(self.track)
        elapsed, self._time, is_held = min(time - self._time, 0.5), time, self.seen_at < time
        stature = self._stature.update(body, elapsed)
        self._is_sure |= track.is_sure
        if body.room_at_sides(observation.edges) <= 1:
            self.at_side_at = time
        if self._uprightness.update(body, elapsed, observation.edges) and not self.is_seen_down:
            self._upright_at = time
        if body.height > max(0.85 * stature, 1.8 * body.width):
            self._standing = body
        self._note_movement(body, stature, elapsed)
        self._expire_look(body, stature, elapsed)
        was_down = self.is_down
        self._take_posture(self._posture_now(body, is_on_bed, is_in_rest_zone, is_from_above), body, elapsed)
        if self.is_down != was_down:
            self._was_unwatched = self.is_down and unwatched[0] < self._since < unwatched[1]
        return BodyState(
            stature,
            self._posture,
            self._since,
            track.xyxy,
            self._settled_at,
            self._still_since,
            self._upright_at,
            self.look,
            self._landing,
            self._came_down,
            self._rolled_out,
            self._was_unwatched,
            self.hidden_since,
            is_from_above,
            is_held,
        )

    def _seems_down(self, body: Body) -> bool:
        return posture.seems_down(body, self.stature, self._standing)

    def _note_movement(self, body: Body, stature: float, elapsed: float) -> None:
        self._highest.add(self._time, -body.top, body.top)
        drop = body.top - (self._highest.best(self._time) or 0.0)
        self._drops.add(self._time, drop, (drop, self._time - CONFIG.drop_seconds / 2))
        # The spread of the flow shows a moving arm, which the mean hides.
        speed = float(abs(self.track.flow).max()) / stature
        if not math.isnan(speed):
            self._speed += (speed - self._speed) * elapsed / CONFIG.still_seconds
        if boxes.overlap(self.track.xyxy, self._place) < CONFIG.same_place or (
            self._speed > CONFIG.still_speed and boxes.iou(self.track.xyxy, self._place) < CONFIG.same_place
        ):
            self._place, self._settled_at = self.track.xyxy, self._time
        if self._speed > CONFIG.still_speed:
            self._still_since = self._time

    def _expire_look(self, body: Body, stature: float, elapsed: float) -> None:
        if self._time - self.hidden_since > CONFIG.hidden_seconds or (
            self.seen_at == self._time
            and not math.isnan(body.lean)
            and posture.has_risen(body, stature, self._looked_box)
        ):
            self.hidden_since = math.inf
        if not self.look:
            return
        if self.is_seen_down:
            is_up = posture.has_got_up(body, stature, self._looked_box)
            self._up_for = self._up_for + elapsed if is_up else 0.0
            has_left = boxes.overlap(self.track.xyxy, self.look.xyxy) < CONFIG.same_place / 2
            is_stale = has_left or self._up_for > CONFIG.up_seconds
        else:
            is_stale = boxes.iou(self.track.xyxy, self._looked_box) < CONFIG.same_place
            if self.look.verdict.floor > CONFIG.floor and self._seems_down(body):
                self.seen_down_at, is_stale = self._time, False
            elif not is_stale and self._is_slumped(self.look.verdict):
                self.seen_down_at = self._still_since
        if is_stale:
            self.look, self.seen_down_at = None, math.inf
            if posture.is_standing(body, stature):
                self._landing = None

    def _is_slumped(self, verdict: Verdict) -> bool:
        """A look confuses a slump with a crouch, but nobody crouches for long without moving."""
        is_low = verdict.floor > CONFIG.floor / 2 and verdict.floor + verdict.bent > CONFIG.low_or_bent
        return is_low and self._time - self._still_since > CONFIG.crouch_seconds

    def _posture_now(
        self, body: Body, is_on_bed: bool, is_in_rest_zone: bool, is_from_above: bool
    ) -> Posture:
        """A look outranks their shape and the furniture's boxes, and a rest zone outranks a look."""
        is_standing = posture.is_standing(body, self.stature)
        if self.is_held_by_look:
            return "resting" if is_in_rest_zone else "floor"
        if self.look:
            is_on_bed = self.look.verdict.bed == max(self.look.verdict)
        if (is_on_bed or is_in_rest_zone) and not is_standing:
            return "resting"
        # From above, anyone seems to lie.
        if not self.look and self._is_sure and not is_from_above and self._seems_down(body):
            return "floor"
        return "upright" if is_standing else "seated"

    def _take_posture(self, now: Posture, body: Body, elapsed: float) -> None:
        self._off_for = 0.0 if now == "floor" else self._off_for + elapsed
        if now == "resting" and not posture.is_upright(body):
            if not self._rested or self._speed < CONFIG.still_speed:
                self._rested = self._time, self.track.xyxy
            self._rested = self._time, self._rested[1]
        # A skeleton flickers, so only a look or a few seconds take someone off the floor.
        is_doubted = self._posture == "floor" and not self.look and self._off_for < CONFIG.off_seconds
        if now == self._posture or is_doubted:
            return
        if now == "floor":
            self._came_down |= self._time - self.born_at > CONFIG.off_seconds and self._was_off_floor()
            self._rolled_out = self._has_rolled_out()
            self._since = min(self._time, self.seen_down_at)
        else:
            self._came_down = self._rolled_out = False
            self._since = self._time
        self._posture = now

    def _was_off_floor(self) -> bool:
        return self._upright_at > -math.inf or self._rested is not None

    def _has_rolled_out(self) -> bool:
        if not self._rested or self._time - self._rested[0] > CONFIG.roll_seconds:
            return False
        bed, box = self._rested[1], self.track.xyxy
        is_lower = box[1] - bed[1] > CONFIG.roll_drop * boxes.extent(bed)[1] and box[3] > bed[3]
        return bool(is_lower) and self._upright_at < self._rested[0] - CONFIG.roll_seconds
