"""This notices a camera that is mounted on its side, from the way that people walk in its view."""

from betimes.core.types import Observation
from betimes.features.body.parts import Body, distance, tilt

_WALKING = 0.15  # body lengths a second
_LEAST_SECONDS, _LEAST_SHARE = 1.0, 0.8  # of all walking
_SLIM = 2.3  # length over width; from straight above, or in a fall, a body is stouter


class Orientation:
    """This adds up the seconds for which people have moved with their heads toward each edge."""

    def __init__(self) -> None:
        # By the clockwise turn that would stand them upright.
        self._seconds: dict[int, float] = dict.fromkeys((0, 90, 180, 270), 0.0)
        self._time = 0.0

    def update(self, observation: Observation) -> None:
        elapsed, self._time = min(observation.time - self._time, 0.2), observation.time
        for body in map(Body.of, observation.tracks):
            is_straight = distance(body.shoulders, body.ankles) > 2 * distance(body.shoulders, body.hips)
            is_slim = max(body.width, body.height) > _SLIM * min(body.width, body.height)
            if is_straight and is_slim and body.speed > _WALKING * body.apparent_stature:
                angle = tilt(body.ankles, body.shoulders)
                sideways = 90 if body.shoulders.x < body.ankles.x else 270
                self._seconds[0 if angle < 45 else 180 if angle > 135 else sideways] += elapsed

    @property
    def turn(self) -> int:
        """Return the clockwise turn that the picture seems to need, which is 0 until that is clear."""
        degrees = max(self._seconds, key=self._seconds.__getitem__)
        is_clear = self._seconds[degrees] > max(_LEAST_SECONDS, _LEAST_SHARE * sum(self._seconds.values()))
        return degrees if is_clear else 0
