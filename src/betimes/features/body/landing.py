"""These cues describe a landing: what a look saw, and the movement that ended there.

They need no skeleton and no track from before, so they serve in a dim room, behind furniture, under a ceiling
camera, and for someone who falls into view.
"""

import math
from collections.abc import Sequence

from betimes.core.types import Look, Observation, Track
from betimes.features.stream import Cue, CueSet

_FRESH_SECONDS = 2.0  # for which a look speaks of a landing

_CUES = (
    Cue("seen_lying", high="seen lying on the floor"),
    Cue("seen_on_floor", high="seen lying on the floor"),
    Cue("fastest_sinking", high="went down fast"),
    Cue("longest_drop", high="went down fast"),
    Cue("in_one_movement", high="went down in one movement"),
    Cue("fastest_movement", high="landed hard"),
)
_UNKNOWN = dict.fromkeys((cue.name for cue in _CUES), math.nan)


def cues_of(look: Look) -> dict[str, float]:
    sinking, drop, descent, speed = look.impact
    return {
        "seen_lying": look.verdict.lying,
        "seen_on_floor": look.verdict.floor,
        "fastest_sinking": sinking,
        "longest_drop": drop,
        "in_one_movement": drop / max(descent, 0.4),
        "fastest_movement": speed,
    }


class _LandingMeter:
    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        look = observation.bodies[tracks[0].id].landing
        return cues_of(look) if look and observation.time - look.time < _FRESH_SECONDS else _UNKNOWN


LANDING = CueSet("landing", _CUES, _LandingMeter, needs_looks=True)
