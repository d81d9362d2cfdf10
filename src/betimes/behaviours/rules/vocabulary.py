"""The cues that rules may name, and their fuzzy terms. Lengths are in body heights, times in seconds."""

import math
from collections.abc import Callable
from typing import NamedTuple

from betimes.cues import movement
from betimes.cues.descent import DESCENT
from betimes.cues.skeleton import SKELETON
from betimes.fuzzy import FuzzyNumber


class Word(NamedTuple):
    people: int
    measure: Callable[..., float]  # of the world, then the people's ids, then a place if it takes one
    terms: dict[str, FuzzyNumber] = {}
    place: str = ""  # what kind of place it takes: "line", "zone" or "zone or line"
    true_as: str = ""  # for one that is a degree already: its words
    said: str = ""  # for a number: words in place of its value
    needs_skeletons: bool = False


def _from(start: float, full: float) -> FuzzyNumber:
    return FuzzyNumber(full, math.inf, full - start)


def _to(full: float, end: float) -> FuzzyNumber:
    return FuzzyNumber(-math.inf, full, 0, end - full)


_PACES = {"still": _to(0.1, 0.3), "walking": FuzzyNumber(0.3, 1.1, 0.2, 0.5), "running": _from(1.1, 1.6)}
_WAYS = {"toward": _from(0.1, 0.4), "away": _to(-0.4, -0.1)}

WORDS: dict[str, Word] = {
    "speed": Word(1, lambda world, a: world.movers[a].speed, _PACES),
    "speed_gain": Word(1, lambda world, a: world.movers[a].speed_gain, {"abrupt": _from(0.6, 1.1)}),
    "jolt": Word(1, lambda world, a: world.movers[a].jolt, {"sharp": _from(0.3, 0.7)}),
    "turmoil": Word(
        1, lambda world, a: world.movers[a].turmoil, {"calm": _to(0.3, 0.8), "violent": _from(0.3, 0.8)}
    ),
    "dwell": Word(1, lambda world, a: world.stays.seconds(a)),
    "time_on_floor": Word(
        1, lambda world, a: world.floor.seconds(a), said="found on the floor", needs_skeletons=True
    ),
    "since_rolling_out": Word(
        1,
        lambda world, a: world.floor.since_rolling_out(a),
        said="rolled off a bed or sofa onto the floor",
        needs_skeletons=True,
    ),
    "landing_speed": Word(
        1,
        lambda world, a: world.floor.landing_speed(a),
        {"hard": _from(0.6, 1.0)},
        said="landed hard, and lies stretched out",
        needs_skeletons=True,
    ),
    "was_upright": Word(
        1, lambda world, a: world.floor.was_upright(a), true_as="{} was lately upright", needs_skeletons=True
    ),
    "gap": Word(
        2,
        lambda world, a, b: movement.gap(world.movers[a], world.movers[b]),
        {"touching": _to(0.45, 0.8), "near": _to(1.0, 1.6), "far": _from(1.0, 1.6)},
    ),
    "heading": Word(2, lambda world, a, b: movement.approach(world.movers[a], world.movers[b]), _WAYS),
    "together": Word(
        2, lambda world, a, b: world.together(a, b), {"brief": _to(2.0, 3.0), "long": _from(2.0, 3.0)}
    ),
    "time_to": Word(
        1,
        lambda world, a, place: world.places.time_to(world.movers[a], place),
        {"soon": _to(0.8, 1.4)},
        "zone or line",
    ),
    "crosses": Word(
        1, lambda world, a, place: world.places.crossed(world.time, a, place), {}, "line", "{} crosses {}"
    ),
    "inside": Word(
        1, lambda world, a, place: world.places.inside(world.movers[a], place), {}, "zone", "{} is in {}"
    ),
    "has_zone": Word(0, lambda world, place: world.places.has_zone(place), {}, "zone", "there is a zone {}"),
    "has_pixels": Word(0, lambda world: world.has_pixels, true_as="the source is a video"),
    "people": Word(0, lambda world: len(world.in_view)),
    "crowd_size": Word(0, lambda world: world.crowd.people, {"many": _from(4, 6)}),
    "crowd_speed": Word(
        0, lambda world: world.crowd.speed, {"walking": _to(0.5, 0.75), "running": _from(0.5, 0.75)}
    ),
    "crowd_surge": Word(0, lambda world: world.crowd.surge, {"sudden": _from(1.3, 1.7)}),
    "runners": Word(0, lambda world: world.crowd.runners, {"many": _from(2, 3.5)}),
    "runners_spread": Word(0, lambda world: world.crowd.spread, {"wide": _from(0.6, 1.0)}),
}
# The cues of learned models, of one person each. They are measured only if a rule names one.
BODY_CUES = {name: cue_set for cue_set in (SKELETON, DESCENT) for name in cue_set.names if name not in WORDS}
