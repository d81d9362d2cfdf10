"""`SceneState` holds everything that rules may ask of one source at the present frame."""

import math
from collections.abc import Collection, Mapping
from itertools import combinations

from betimes.config.settings import Camera
from betimes.core.errors import isolated
from betimes.core.types import BodyState, Need, Observation
from betimes.features.body.movement import Mover, gap
from betimes.features.interaction.company import Company
from betimes.features.interaction.ownership import Ownership
from betimes.features.scene import traffic
from betimes.features.scene.crowd import CrowdFlow
from betimes.features.scene.dwell import Stays
from betimes.features.scene.motion_baseline import Census, MotionBaseline, Oddness
from betimes.features.scene.traffic import Vehicle
from betimes.features.scene.zones import ZoneIndex
from betimes.features.stream import FORGET_SECONDS

_NEAR, _TOGETHER = 3.0, 0.9  # body heights
_LOST_SECONDS, _PARTED_SECONDS = 0.5, 4.0
_RECOUNT_SECONDS = 1.0


class SceneState:
    """The state is brought up to date with each observation, and only read by the engine."""

    def __init__(
        self,
        camera: Camera,
        sorts: Collection[Need],
        motion_baseline: MotionBaseline | None,
        times_stays: bool,
    ) -> None:
        """Without a `motion_baseline`, the ways that traffic goes are learned as it comes."""
        self._camera, self._sorts, self._motion_baseline = camera, sorts, motion_baseline
        self._times_stays = times_stays
        self.time = 0.0
        self.movers: dict[int, Mover] = {}  # with those just lost, where they were last
        self.in_view: dict[int, Mover] = {}
        self.people: dict[int, Mover] = {}  # in view
        self.observation = Observation(0.0, (1, 1), ())
        self.bodies: Mapping[int, BodyState] = {}
        self.resting: set[int] = set()  # the people in a rest zone
        self.places, self.stays, self.crowd = ZoneIndex(camera, (1, 1)), Stays(), CrowdFlow()
        self.ownership, self.company = Ownership(), Company()
        self.oddness = motion_baseline and Oddness(motion_baseline)
        self._census, self._counted_at = (
            Census() if "vehicle" in sorts and not motion_baseline else None,
            -math.inf,
        )
        self.has_pixels = False
        self._pairs: dict[frozenset[int], tuple[float, float]] = {}  # when last near; seconds together

    def take_over(self, earlier: "SceneState") -> None:
        """Carry on with what was known before the settings changed."""
        self.time, self.movers, self.stays = earlier.time, earlier.movers, earlier.stays
        self.crowd, self.ownership, self._pairs = earlier.crowd, earlier.ownership, earlier._pairs
        self.company = earlier.company

    def update(self, observation: Observation) -> None:
        elapsed, self.time = observation.time - self.time, observation.time
        self.bodies, self.observation = observation.bodies, observation
        self._update_movers(observation)
        if self.places.size != observation.size:
            self.places = ZoneIndex(self._camera, observation.size)
        if self._camera.lines:
            self.places.update(self.time, self.movers)
        if self._times_stays:
            self.stays.update(self.time, self.people, observation.size)
        self.crowd.update(observation)
        self.company.update(observation)
        if self._camera.zones:
            self.resting = {id for id, mover in self.people.items() if self.places.is_resting(mover.xyxy)}
        if "object" in self._sorts:
            objects = {id: mover for id, mover in self.movers.items() if mover.sort == "object"}
            self.ownership.update(self.time, self.people, objects)
        self._update_motion_baseline(observation)
        if not self.has_pixels:
            self.has_pixels = observation.flow is not None or any(
                t.outline is not None for t in observation.tracks
            )
        if self._pairs or len(self.in_view) > 1:
            self._update_pairs(min(elapsed, 0.5))

    def vehicle(self, id: int) -> Vehicle:
        assert isinstance(mover := self.movers[id], Vehicle)
        return mover

    def against_traffic(self, id: int) -> float:
        """From 0 to 1: by the direction of the lane that it is in, or else by the view's habits."""
        vehicle = self.vehicle(id)
        if not vehicle.speed > traffic.DRIVING_SPEED:
            return 0.0
        if (way := self.places.way_at(vehicle)) is not None:
            return min(max(-3 * (vehicle.velocity / vehicle.speed / way).real - 0.3, 0.0), 1.0)
        return (
            self._motion_baseline.against(vehicle.xyxy, vehicle.velocity, self.places.size)
            if self._motion_baseline
            else 0.0
        )

    def have_met(self, a: int, b: int) -> bool:
        """They are near each other, or lately were."""
        return frozenset((a, b)) in self._pairs

    def together(self, a: int, b: int) -> float:
        return self._pairs.get(frozenset((a, b)), (0.0, math.nan))[1]

    def _update_movers(self, observation: Observation) -> None:
        self.movers = {
            id: mover for id, mover in self.movers.items() if self.time - mover.seen_at < FORGET_SECONDS
        }
        tracks = [track for track in observation.everything if track.sort in (*self._sorts, "person")]
        for track in tracks:
            with isolated(f"measuring a {track.sort}"):
                if track.id in self.movers:
                    self.movers[track.id].update(self.time, track)
                else:
                    self.movers[track.id] = (Vehicle if track.sort == "vehicle" else Mover)(self.time, track)
        for mover in self.movers.values():
            if self.time - mover.seen_at > _LOST_SECONDS:
                mover.lose()
        self.in_view = {track.id: self.movers[track.id] for track in tracks if track.id in self.movers}
        self.people = {track.id: self.movers[track.id] for track in observation.tracks}

    def _update_motion_baseline(self, observation: Observation) -> None:
        if self.oddness:
            self.oddness.update(observation)
        if self._census:
            self._census.note(observation)
            if self.time - self._counted_at >= _RECOUNT_SECONDS:
                self._motion_baseline, self._counted_at = self._census.motion_baseline(), self.time

    def _update_pairs(self, elapsed: float) -> None:
        self._pairs = {
            pair: met
            for pair, met in self._pairs.items()
            if self.time - met[0] < _PARTED_SECONDS and pair <= self.movers.keys()
        }
        for (a, first), (b, second) in combinations(self.in_view.items(), 2):
            apart = gap(first, second)
            # Of vehicles, only those that may touch: a car park would otherwise be thousands of pairs.
            if first.sort == second.sort == "vehicle":
                has_met = apart < 2 * _NEAR and traffic.may_touch(first, second)
            else:
                has_met = apart < _NEAR
            if has_met:
                _, together = self._pairs.get(pair := frozenset((a, b)), (0.0, 0.0))
                self._pairs[pair] = self.time, together + elapsed if apart < _TOGETHER else together
