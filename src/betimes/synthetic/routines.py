"""These routines are ways to fall, and the everyday movements that are mistaken for them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from betimes.synthetic.figure import Move, Posture

STAND = Posture()
WALK = Posture(torso=4, gait=22)
RUN = Posture(15, -12, 12, arms=20, gait=40)
PERCH = Posture(35, -55, 20, arms=20)
SIT = Posture(0, -88, 0, arms=25)
BEND = Posture(95, -20, 8, arms=10)
SQUAT = Posture(40, -100, 40, arms=30)
KNEEL = Posture(15, -10, 90, arms=15)
ALL_FOURS = Posture(80, -5, 90)
PRONE = Posture(90, 88, 92, arms=120)
BUCKLE = Posture(15, -60, 0, arms=50)
SIT_ON_FLOOR = Posture(-10, -110, -65, arms=20)
SUPINE = Posture(-90, -90, -90)
KNEES_UP = Posture(-90, -125, -55)
ON_SIDE = Posture(20, -35, 25, roll=88, arms=50)
_BED_HEIGHT = 0.28


@dataclass(frozen=True)
class Routine:
    """A routine is a first posture and the moves that follow it."""

    start: Posture
    moves: list[Move]

    @property
    def seconds(self) -> float:
        return sum(move.seconds for move in self.moves)

    @property
    def fall(self) -> tuple[float, float] | None:
        """When its free moves start and end."""
        ends = np.cumsum([move.seconds for move in self.moves])
        free = [index for index, move in enumerate(self.moves) if move.free]
        return (float(ends[free[0]] - self.moves[free[0]].seconds), float(ends[free[-1]])) if free else None


# Each is a start and the postures passed on the way down.
FALLS: dict[str, list[Posture]] = {
    "trip": [WALK, Posture(45, 15, 35, arms=60), PRONE],
    "topple forwards": [STAND, PRONE],
    "onto the knees": [STAND, KNEEL._replace(torso=35, thigh=15), PRONE],
    "topple backwards": [STAND, Posture(-25, -45, -20, arms=50), SUPINE],
    "miss the chair": [STAND, BUCKLE, SIT_ON_FLOOR, KNEES_UP],
    "slip": [WALK, BUCKLE, SIT_ON_FLOOR._replace(torso=-35)],
    "topple sideways": [STAND, Posture(10, -25, 15, roll=35, arms=30), ON_SIDE],
    "collapse": [STAND, SQUAT._replace(roll=20), Posture(45, -80, 60, roll=85, arms=50)],
    "onto all fours": [WALK, Posture(40, -35, 30, arms=40), ALL_FOURS._replace(torso=70, thigh=-35)],
    "legs give way": [WALK, SQUAT._replace(torso=65, shin=55)],
    "land sitting": [STAND, BUCKLE, SIT_ON_FLOOR],
    "off a chair onto the knees": [SIT, PERCH._replace(torso=60), ALL_FOURS],
    "off a chair forwards": [SIT, PERCH._replace(torso=65), PRONE],
    "off a chair sideways": [SIT, Posture(20, -70, 10, roll=88, arms=50)],
}
# Each is a start, then postures with the least and most seconds to reach them.
ACTIVITIES: dict[str, tuple[Posture, list[tuple[Posture, float, float]]]] = {
    "sit down": (STAND, [(SIT._replace(torso=25), 0.7, 1.5), (SIT._replace(torso=-15), 0.4, 1)]),
    "stand up": (SIT, [(PERCH, 0.4, 1), (STAND, 0.4, 1), (WALK, 0.3, 0.5)]),
    "pick up": (WALK, [(BEND, 0.8, 1.5), (BEND, 0.1, 1.5), (STAND, 0.7, 1.5)]),
    "squat": (STAND, [(SQUAT, 0.9, 1.8), (SQUAT, 0.1, 2.5), (STAND, 0.8, 1.5)]),
    "crouch and stay": (STAND, [(SQUAT, 1.2, 2.4)]),
    "kneel and stay": (STAND, [(KNEEL._replace(torso=30, thigh=-45), 1.3, 2.4)]),
    "duck": (
        STAND,
        [(SQUAT._replace(torso=60), 0.5, 0.9), (SQUAT._replace(torso=60), 0.1, 1), (STAND, 0.5, 1.2)],
    ),
    "tie a shoe": (
        SIT,
        [(SIT._replace(torso=70), 0.6, 1.4), (SIT._replace(torso=70), 0.3, 2), (SIT, 0.7, 1.4)],
    ),
    "lie face down": (STAND, [(SQUAT, 0.9, 1.8), (ALL_FOURS, 0.7, 1.5), (PRONE, 1, 2)]),
    "lie on the back": (STAND, [(SQUAT, 0.9, 1.8), (SIT_ON_FLOOR, 0.8, 1.5), (SUPINE, 1.1, 2)]),
    "lie on one side": (STAND, [(KNEEL, 1.1, 2), (ALL_FOURS, 0.6, 1.2), (ON_SIDE, 1.1, 2)]),
    "go to bed": (STAND, [(SIT, 0.9, 1.6), (SIT, 0.1, 1), (ON_SIDE._replace(lift=_BED_HEIGHT), 0.9, 2)]),
    "lie back in bed": (SIT, [(KNEES_UP._replace(lift=_BED_HEIGHT), 0.9, 2)]),
    "turn over": (SUPINE, [(KNEES_UP, 0.4, 1), (SUPINE, 0.25, 0.8), (KNEES_UP._replace(roll=60), 0.5, 1)]),
    "get up": (PRONE, [(ALL_FOURS, 0.7, 1.5), (SQUAT, 0.6, 1.2), (STAND, 0.6, 1.5)]),
    "jump": (
        STAND,
        [(PERCH, 0.3, 0.4), (STAND._replace(lift=0.2), 0.3, 0.35), (PERCH, 0.25, 0.35), (STAND, 0.3, 0.5)],
    ),
    "walk out of view": (WALK, [(WALK, 2, 3.5)]),
    "stroll out of view": (STAND, [(WALK, 0.3, 0.6), (WALK, 3, 5)]),
    "cross a hall": (WALK, [(WALK, 2, 4), (STAND, 0.3, 0.6)]),
    "run across a hall": (RUN, [(RUN, 1, 2), (STAND, 0.4, 0.8)]),
    "run out of view": (RUN, [(RUN, 1, 2)]),
}


def random_fall(name: str, rng: np.random.Generator) -> Routine:
    start, *way_down = map(_varier(rng), FALLS[name])
    seconds, slide = rng.uniform(0.65, 1.35), rng.uniform(-0.15, 0.25)
    shares = 0.55 ** np.arange(len(way_down))  # each part of the way is quicker than the last
    moves = [
        Move(posture, seconds * share, slide * share, free=True)
        for posture, share in zip(way_down, shares / shares.sum(), strict=True)
    ]
    rebound = way_down[-1]._replace(thigh=way_down[-1].thigh - rng.uniform(0, 30), arms=rng.uniform(0, 120))
    return Routine(start, [_carry_on(start, rng), *moves, Move(rebound, 0.4), Move(way_down[-1], 2.6)])


def random_activity(name: str, rng: np.random.Generator) -> Routine:
    vary = _varier(rng)
    start, steps = vary(ACTIVITIES[name][0]), ACTIVITIES[name][1]
    moves = [_move(vary(posture), rng.uniform(least, most), rng) for posture, least, most in steps]
    return Routine(start, [_carry_on(start, rng), *moves, _move(moves[-1].posture, rng.uniform(1.5, 3), rng)])


def _carry_on(posture: Posture, rng: np.random.Generator) -> Move:
    return _move(posture, rng.uniform(0.8, 1.6), rng)


def _move(posture: Posture, seconds: float, rng: np.random.Generator) -> Move:
    return Move(posture, seconds, travel=seconds * rng.uniform(0.3, 0.9) * (posture.gait / WALK.gait) ** 1.5)


def _varier(rng: np.random.Generator) -> Callable[[Posture], Posture]:
    def vary(posture: Posture) -> Posture:
        torso, thigh, shin, roll = np.add(posture[:4], rng.normal(0, [6, 5, 4, 2]))
        return posture._replace(
            torso=torso, thigh=thigh, shin=shin, roll=roll, arms=posture.arms + rng.uniform(0, 30)
        )

    return vary
