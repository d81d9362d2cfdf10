"""Rules may name these cues and terms. Lengths are in body heights, and times in seconds."""

import math
from collections.abc import Callable
from typing import NamedTuple

from betimes.core.types import BodyState, Sort
from betimes.features.body import floor, movement
from betimes.features.body.descent import DESCENT
from betimes.features.body.movement import Mover
from betimes.features.body.skeleton import SKELETON
from betimes.features.scene import traffic
from betimes.fuzzy import FuzzyNumber


class Word(NamedTuple):
    """A word is one cue of the rule language, with its terms and what it needs."""

    roles: int
    measure: Callable[..., float]  # of the scene, then the roles' ids, then a place if it takes one
    terms: dict[str, FuzzyNumber] = {}
    place: str = ""  # what kind of place it takes: "line", "zone" or "zone or line"
    true_as: str = ""  # for one that is a degree already: its words
    said: str = ""  # for a number: words in place of its value, which may name {value} and {scene}
    needs_bodies: bool = False
    of: Sort | None = "person"  # what its roles must be, or what it counts; None for anything
    needs_motion_baseline: bool = False
    needs_stays: bool = False
    false_as: str = ""  # its words after `not`


def _from(start: float, full: float) -> FuzzyNumber:
    return FuzzyNumber(full, math.inf, full - start)


def _to(full: float, end: float) -> FuzzyNumber:
    return FuzzyNumber(-math.inf, full, 0, end - full)


def _of_vehicle(name: str, **terms: FuzzyNumber) -> Word:
    return Word(1, lambda scene, a: getattr(scene.vehicle(a), name), terms, of="vehicle")


def _of_body(measure: Callable[[BodyState, float], float], **terms: FuzzyNumber) -> Word:
    return Word(
        1,
        lambda scene, a: measure(scene.bodies[a], scene.time) if a in scene.bodies else math.nan,
        terms,
        needs_bodies=True,
    )


def _of_two(measure: Callable[[Mover, Mover], float], **terms: FuzzyNumber) -> Word:
    return Word(2, lambda scene, a, b: measure(scene.movers[a], scene.movers[b]), terms, of=None)


def _oddness(name: str, words: str) -> Word:
    return Word(
        0,
        lambda scene: getattr(scene.oddness, name).amount,
        {"clear": _from(0.5, 0.9)} if name != "speed" else {},
        said=f"something {words} in the {{scene.oddness.{name}.where}} of the view",
        of=None,
        needs_motion_baseline=True,
    )


_PACES = {"still": _to(0.1, 0.3), "walking": FuzzyNumber(0.3, 1.1, 0.2, 0.5), "running": _from(1.1, 1.6)}

WORDS: dict[str, Word] = {
    "speed": Word(1, lambda scene, a: scene.movers[a].speed, _PACES, of=None),
    "speed_gain": Word(1, lambda scene, a: scene.movers[a].speed_gain, {"abrupt": _from(0.6, 1.1)}, of=None),
    "jolt": Word(1, lambda scene, a: scene.movers[a].jolt, {"sharp": _from(0.3, 0.7)}),
    "turmoil": Word(
        1, lambda scene, a: scene.movers[a].turmoil, {"calm": _to(0.3, 0.8), "violent": _from(0.3, 0.8)}
    ),
    "dwell": Word(1, lambda scene, a: scene.stays.seconds(a), needs_stays=True),
    "time_on_floor": _of_body(floor.time_on_floor)._replace(said="found on the floor"),
    "time_lying_still": _of_body(floor.time_lying_still)._replace(
        said="went down, and is seen lying still on the floor"
    ),
    "time_out_of_sight": _of_body(floor.time_out_of_sight)._replace(
        said="went down fast, and has dropped out of sight"
    ),
    "since_unwatched_descent": _of_body(floor.since_unwatched_descent)._replace(
        said="went down while frames were missing, and is seen lying on the floor"
    ),
    "since_rolling_out": _of_body(floor.since_rolling_out)._replace(
        said="rolled off a bed or sofa onto the floor"
    ),
    "landing_speed": _of_body(floor.landing_speed, hard=_from(0.6, 1.0))._replace(
        said="landed hard, and is seen lying on the floor"
    ),
    "was_upright": _of_body(floor.was_upright)._replace(
        true_as="{} was lately upright", false_as="{} was not lately upright"
    ),
    "gap": _of_two(movement.gap, touching=_to(0.45, 0.8), near=_to(1.0, 1.6), far=_from(1.0, 1.6)),
    "heading": _of_two(movement.approach, toward=_from(0.1, 0.4), away=_to(-0.4, -0.1)),
    "together": Word(
        2,
        lambda scene, a, b: scene.together(a, b),
        {"brief": _to(2.0, 3.0), "long": _from(2.0, 3.0)},
        of=None,
    ),
    "time_to": Word(
        1,
        lambda scene, a, place: scene.places.time_to(scene.movers[a], place),
        {"soon": _to(0.8, 1.4)},
        "zone or line",
        of=None,
    ),
    "crosses": Word(
        1,
        lambda scene, a, place: scene.places.crossed(scene.time, a, place),
        {},
        "line",
        "{} crosses {}",
        of=None,
    ),
    "inside": Word(
        1,
        lambda scene, a, place: scene.places.inside(scene.movers[a], place),
        {},
        "zone",
        "{} is in {}",
        of=None,
    ),
    "has_zone": Word(
        0,
        lambda scene, place: scene.places.has_zone(place),
        {},
        "zone",
        "there is a zone {}",
        of=None,
        false_as="no {} zone is drawn",
    ),
    "has_pixels": Word(
        0,
        lambda scene: scene.has_pixels,
        true_as="the source is a video",
        false_as="the source is a track file",
        of=None,
    ),
    "alone": Word(
        0,
        lambda scene: scene.company.is_alone,
        true_as="one person has been seen",
        false_as="two people have been seen",
    ),
    "people": Word(0, lambda scene: len(scene.people)),
    "crowd_size": Word(0, lambda scene: scene.crowd.people, {"many": _from(4, 6)}),
    "crowd_speed": Word(
        0, lambda scene: scene.crowd.speed, {"walking": _to(0.5, 0.75), "running": _from(0.5, 0.75)}
    ),
    "crowd_surge": Word(0, lambda scene: scene.crowd.surge, {"sudden": _from(1.3, 1.7)}),
    "runners": Word(0, lambda scene: scene.crowd.runners, {"many": _from(2, 3.5)}),
    "runners_spread": Word(0, lambda scene: scene.crowd.spread, {"wide": _from(0.6, 1.0)}),
    "lying": Word(1, lambda scene, a: scene.ownership.lying(a), of="object"),
    "unattended": Word(1, lambda scene, a: scene.ownership.unattended(a), of="object"),
    "bulk": Word(
        1,
        lambda scene, a: scene.ownership.bulk(a, scene.movers[a]),
        {"portable": _to(0.9, 1.2)},
        of="object",
    ),
    "shock": _of_vehicle("shock", hard=_from(1.6, 2.6), violent=_from(4.0, 6.0)),
    "braking": _of_vehicle("braking", hard=_from(1.6, 2.4), violent=_from(3.0, 4.0)),
    "spin": _of_vehicle("spin", wild=_from(0.5, 0.9)),
    "standing": _of_vehicle("standing"),
    "queuing": Word(
        1,
        lambda scene, a: traffic.is_queuing(scene.vehicle(a), scene.in_view.values()),
        true_as="{} is in a queue",
        false_as="{} is in no queue",
        of="vehicle",
    ),
    "against_traffic": Word(
        1, lambda scene, a: scene.against_traffic(a), true_as="{} goes against the traffic", of="vehicle"
    ),
    "clearance": _of_two(traffic.clearance, touching=_to(0.1, 0.3), near=_to(0.6, 1.2)),
    "closing": _of_two(traffic.closing, fast=_from(1.0, 1.8)),
    "crossing": _of_two(traffic.crossing_angle, across=_from(12, 28)),
    "time_to_contact": _of_two(traffic.time_to_contact, imminent=_to(0.2, 0.45), soon=_to(0.8, 1.4)),
    "odd_speed": _oddness("speed", "moves {value:.1f} times as fast as is usual"),
    "odd_way": _oddness("way", "goes {scene.oddness.way.way}, against the usual way,"),
    "odd_place": _oddness("place", "moves where nothing usually does,"),
}
# The cues of learned models, of one person each. They are measured only if a rule names one.
BODY_CUES = {name: cue_set for cue_set in (SKELETON, DESCENT) for name in cue_set.names if name not in WORDS}
