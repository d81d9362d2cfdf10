"""Learn a view's habits from its ordinary footage."""

from collections.abc import Iterable

from betimes.core.errors import BetimesError
from betimes.core.types import Observation
from betimes.datasets.observed import ObservedClip
from betimes.engine.model import Usual
from betimes.features.scene.motion_baseline import Census


def learn_usual(recordings: Iterable[Iterable[Observation]]) -> Usual:
    census, shapes = Census(), set()
    for recording in recordings:
        census.begin_recording()
        for observation in recording:
            census.note(observation)
            shapes.add(round(observation.size[0] / observation.size[1], 1))
    if len(shapes) > 1:
        raise BetimesError("these pictures differ in shape, so they are not of one camera")
    if not shapes:
        raise BetimesError("no footage is left unlabelled, so there is nothing ordinary to learn")
    return Usual.of(census.motion_baseline())


def ordinary_part(observed: ObservedClip) -> list[Observation]:
    spans = [event.span or (0.0, float("inf")) for event in observed.clip.events]
    return [
        seen for seen in observed.observations if not any(start <= seen.time <= end for start, end in spans)
    ]
