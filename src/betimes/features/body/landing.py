"""These cues describe a landing: what a look saw, and the movement that ended there.

They need no skeleton and no track from before, so they serve in a dim room, behind furniture, under a ceiling
camera, and for someone who falls into view.
"""

import math
from collections.abc import Sequence

from betimes.core.types import Impact, Observation, Track, Verdict
from betimes.features.stream import Cue, CueSet

LEAST_LYING = 0.3  # a fall that ends sitting looks like a crouch, and is left to the skeleton
FROM_ABOVE = ("seen_lying", "fastest_movement")  # there, down the picture is not down
_FRESH_SECONDS = 2.0  # for which a look speaks of a landing

_CUES = (
    Cue("seen_lying", high="seen lying on the floor"),
    Cue("fastest_sinking", high="went down fast"),
    Cue("longest_drop", high="went down fast"),
    Cue("head_drop", high="head dropped fast"),
    Cue("in_one_movement", high="went down in one movement"),
    Cue("fastest_movement", high="landed hard"),
)
_UNKNOWN = dict.fromkeys((cue.name for cue in _CUES), math.nan)


def cues_of(verdict: Verdict, impact: Impact) -> dict[str, float]:
    sinking, drop, descent, speed, head_drop = impact
    return {
        "seen_lying": verdict.lying,
        "fastest_sinking": sinking,
        "longest_drop": drop,
        "head_drop": head_drop,
        "in_one_movement": drop / max(descent, 0.4),
        "fastest_movement": speed,
    }


class _LandingMeter:
    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        state = observation.bodies[tracks[0].id]
        look = state.landing
        if not look or observation.time - look.time > _FRESH_SECONDS or look.verdict.lying < LEAST_LYING:
            return _UNKNOWN
        cues = cues_of(look.verdict, look.impact)
        return _UNKNOWN | {name: cues[name] for name in FROM_ABOVE} if state.is_from_above else cues


LANDING = CueSet("landing", _CUES, _LandingMeter, needs_looks=True)
