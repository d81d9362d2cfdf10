"""Upright, on the floor and up again are each defined here, from one body's skeleton or box."""

import math
from dataclasses import dataclass

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats
from betimes.features.body.parts import Body, distance, tilt


@dataclass(frozen=True)
class PostureConfig:
    """These numbers divide the postures. Lengths are shares of standing height."""

    level_degrees: float = 45  # from straight up: a torso past this is nearer level than upright
    narrow: float = 1.7  # height over width, of a box that is upright with no skeleton to say so
    standing_height: float = 0.68  # a chair leaves someone shorter than this
    low_height: float = 0.55  # someone sitting on the floor is shorter than this
    low_hips: float = 0.14  # and has their hips no further above their lowest point
    sunk: float = 0.55  # a head this far below where it stood is under any seat's
    risen: float = 0.3  # a head this far above where it lay is off the floor
    walked_off: float = 1.2  # from where they lay; nobody slides so far
    steady_seconds: float = 2.0  # over which being upright is averaged
    steady_share: float = 0.65  # from straight above, a body looks upright less often than this


_CONFIG = PostureConfig()


def is_upright(body: Body) -> bool:
    """Say whether their trunk is upright, as when they stand or sit."""
    if math.isnan(torso := tilt(body.hips, body.shoulders)):
        return body.height > _CONFIG.narrow * body.width
    return torso < _CONFIG.level_degrees and body.height > body.width


def is_standing(body: Body, stature: float) -> bool:
    return is_upright(body) and body.height > _CONFIG.standing_height * stature


def is_lying(body: Body) -> bool:
    """Someone who bends over has a level torso too, but their legs are under them."""
    whole = tilt(body.legs_end, body.shoulders)
    is_level = body.width > body.height if math.isnan(whole) else whole > _CONFIG.level_degrees
    return tilt(body.hips, body.shoulders) > _CONFIG.level_degrees and is_level


def is_stretched(body: Body) -> bool:
    """From above, someone who stands, sits or crouches is folded up."""
    return distance(body.shoulders, body.legs_end) > 1.4 * distance(body.shoulders, body.hips)


def seems_down(body: Body, stature: float, standing: Body | None) -> bool:
    """Say whether they lie, sit as low as their feet, or have sunk far below how they last stood."""
    if is_lying(body):
        return True
    if body.height > _CONFIG.low_height * stature:
        return False
    is_whole = not math.isnan(body.ankles.x + body.knees.x + body.shoulders.x)
    has_sunk = standing is not None and body.top - standing.top > _CONFIG.sunk * standing.height
    return has_sunk or (is_whole and body.bottom - body.hips.y < _CONFIG.low_hips * stature)


def has_risen(body: Body, stature: float, lay: Floats) -> bool:
    return bool(lay[1] - body.top > _CONFIG.risen * stature)


def has_got_up(body: Body, stature: float, lay: Floats) -> bool:
    """Someone who lies along the line of sight looks upright too, so they must have risen or left."""
    if not is_upright(body):
        return False
    middle = np.array([body.left + body.right, body.top + body.bottom]) / 2
    has_left = bool(np.hypot(*(middle - boxes.centre(lay))) > _CONFIG.walked_off * stature)
    return has_left or (has_risen(body, stature, lay) and is_standing(body, stature))


class Uprightness:
    """This tells whether someone is steadily upright, as nobody looks from straight above."""

    def __init__(self) -> None:
        self._upright = self._seen = 0.0  # fading sums of seconds

    def update(self, body: Body, elapsed: float, edges: tuple[int, int, int, int]) -> bool:
        if math.isnan(body.lean):
            # An edge cuts any shape narrow.
            if body.room_at_sides(edges) < 0.2 * body.height or body.top <= edges[1]:
                return False
            elapsed /= 2
        kept = math.exp(-elapsed / _CONFIG.steady_seconds)
        self._upright = self._upright * kept + (elapsed if is_upright(body) else 0.0)
        self._seen = self._seen * kept + elapsed
        return self._upright > max(_CONFIG.steady_share * self._seen, 0.1)
