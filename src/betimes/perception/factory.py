"""Choose the weights once, and make a tracker for each source."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import cv2
import numpy as np
import pooch

from betimes.config.settings import Zone
from betimes.core.cpu import cores
from betimes.core.errors import BetimesError
from betimes.core.types import PEOPLE, Frame, Need, Observation, PerceptionName
from betimes.perception.models import weights
from betimes.perception.version import code_version
from betimes.video.finding import numbered_pictures

if TYPE_CHECKING:
    from betimes.perception.models.blazepose import PoseEstimator
    from betimes.perception.models.yolox import ObjectDetector, PoseDetector

log = logging.getLogger(__name__)


class Tracker(Protocol):
    """A tracker turns one source's frames into observations."""

    @property
    def is_urgent(self) -> bool:
        """Someone may be falling."""

    def update(self, frame: Frame, is_hurried: bool = False) -> Observation:
        """When hurried, it puts off whatever can wait."""


@dataclass(frozen=True)
class Perception:
    """This names the networks to use and what to follow. It can be sent to another process."""

    name: PerceptionName
    networks: tuple[Path, ...] = ()  # for pose: the landmark network, then the detector
    detects_objects: bool = False
    needs: frozenset[Need] = PEOPLE  # with none, only movement is measured
    threads: int = 1  # that may run a network at one time

    @classmethod
    def find(
        cls, name: PerceptionName = "pose", use_object_detector: bool = True, needs: frozenset[Need] = PEOPLE
    ) -> Self:
        if name == "silhouette":
            return cls(name)
        landmarks, refusal = weights.locate(weights.POSE_LANDMARKS), "leave out --no-detector"
        if use_object_detector:
            try:
                return cls(name, (landmarks, weights.locate(weights.OBJECT_DETECTOR)), True, needs)
            except weights.WeightsUnavailable as error:
                refusal = str(error)
        if "vehicle" in needs:
            raise BetimesError(f"following vehicles needs the object detector; {refusal}")
        if use_object_detector and needs:
            log.warning("Finding people by motion and pose alone, which misses more; %s.", refusal)
        return cls(name, (landmarks, weights.locate(weights.POSE_DETECTOR)), False, needs)

    def following(self, needs: frozenset[Need]) -> Self:
        return replace(self, needs=needs)

    def shared_by(self, users: int) -> Self:
        return replace(self, threads=max(min(users, cores()), 1))

    def new_tracker(self) -> Tracker:
        cv2.setNumThreads(0)  # on pictures this small, its threads only burn CPU time
        # Imported here, so that silhouettes and cached observations never load the inference engine.
        if self.name == "silhouette":
            from betimes.perception.silhouette.tracker import SilhouetteTracker

            return SilhouetteTracker()
        from betimes.perception.pose_perception import PosePerception

        return PosePerception(self.needs, *self._estimators())

    def _estimators(self) -> tuple["ObjectDetector | PoseDetector", "PoseEstimator"]:
        from betimes.perception.models.blazepose import PoseEstimator
        from betimes.perception.models.yolox import ObjectDetector, PoseDetector

        landmarks, detector = self.networks
        finder = ObjectDetector if self.detects_objects else PoseDetector
        return finder(detector, self.threads), PoseEstimator(landmarks, self.threads)

    def warm_up(self) -> None:
        """Compile the networks now, which would otherwise stall the first sight of a person."""
        if self.networks:
            from betimes.perception.models.blazepose import Crop

            detect, pose = self._estimators()
            blank = np.zeros((64, 64, 3), np.uint8)
            detect(blank)
            pose(blank, Crop.around(np.array([0.0, 0, 64, 64]), 0))

    def fingerprint(self, video: Path, blanked: Sequence[Zone] = (), rate: float | None = None) -> str:
        """Changes whenever the observations of this video might."""
        files = [file for _, file in numbered_pictures(video)] if video.is_dir() else [video]
        parts = [*map(pooch.file_hash, files), *self._network_hashes, *(zone.points for zone in blanked)]
        parts += [rate, sorted(self.needs)]
        return hashlib.sha256(f"{code_version()} {self.name} {parts}".encode()).hexdigest()[:32]

    @cached_property
    def _network_hashes(self) -> list[str]:
        return [pooch.file_hash(file) for file in self.networks]
