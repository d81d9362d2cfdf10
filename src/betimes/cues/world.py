"""Everything that rules may ask of one source at the present frame."""

import math
from itertools import combinations

from betimes.cues.crowd import CrowdFlow
from betimes.cues.dwell import Stays
from betimes.cues.floor import Floor
from betimes.cues.movement import Mover, gap
from betimes.cues.places import Places
from betimes.cues.stream import FORGET_SECONDS
from betimes.site.settings import Camera
from betimes.types import Observation

_NEAR, _TOGETHER = 3.0, 0.9  # body heights
_LOST_SECONDS, _PARTED_SECONDS = 0.5, 4.0


class World:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self.time = 0.0
        self.movers: dict[int, Mover] = {}  # with those just lost, where they were last
        self.in_view: dict[int, Mover] = {}
        self.places, self.stays, self.crowd = Places(camera, (1, 1)), Stays(), CrowdFlow()
        self.floor = Floor()
        self.has_pixels = False
        self._pairs: dict[frozenset[int], tuple[float, float]] = {}  # when last near; seconds together

    def update(self, observation: Observation) -> None:
        elapsed, self.time = observation.time - self.time, observation.time
        self.movers = {
            p: mover for p, mover in self.movers.items() if self.time - mover.seen_at < FORGET_SECONDS
        }
        for track in observation.tracks:
            if track.id in self.movers:
                self.movers[track.id].update(self.time, track)
            else:
                self.movers[track.id] = Mover(self.time, track)
        for mover in self.movers.values():
            if self.time - mover.seen_at > _LOST_SECONDS:
                mover.lose()
        self.in_view = {track.id: self.movers[track.id] for track in observation.tracks}
        if self.places.size != observation.size:
            self.places = Places(self._camera, observation.size)
        self.places.update(self.time, self.movers)
        self.stays.update(self.time, self.in_view)
        self.crowd.update(observation)
        self.floor.update(observation, lambda person: self.places.is_resting(self.movers[person]))
        self.has_pixels |= observation.flow is not None or any(
            t.outline is not None for t in observation.tracks
        )
        self._update_pairs(min(elapsed, 0.5))

    def have_met(self, a: int, b: int) -> bool:
        """They are near each other, or lately were."""
        return frozenset((a, b)) in self._pairs

    def together(self, a: int, b: int) -> float:
        return self._pairs.get(frozenset((a, b)), (0.0, math.nan))[1]

    def _update_pairs(self, elapsed: float) -> None:
        self._pairs = {
            pair: met
            for pair, met in self._pairs.items()
            if self.time - met[0] < _PARTED_SECONDS and pair <= self.movers.keys()
        }
        for (a, first), (b, second) in combinations(self.in_view.items(), 2):
            if (apart := gap(first, second)) < _NEAR:
                _, together = self._pairs.get(pair := frozenset((a, b)), (0.0, 0.0))
                self._pairs[pair] = self.time, together + elapsed * (apart < _TOGETHER)
