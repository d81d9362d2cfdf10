"""Choose the weights once, and make a tracker for each source."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import cv2
import numpy as np
import pooch
from numpy.typing import ArrayLike

from betimes.config.settings import Camera
from betimes.core.cpu import cores
from betimes.core.errors import BetimesError
from betimes.core.types import FALLS, Floats, Frame, Image, Need, Observation, PerceptionName
from betimes.perception.models import hub, weights
from betimes.perception.version import code_version
from betimes.video.finding import numbered_pictures
from betimes.video.reader import file_and_track

if TYPE_CHECKING:
    from betimes.perception.looking.scheduler import Ask
    from betimes.perception.models.blazepose import EstimatePose
    from betimes.perception.models.yolox import DetectPeople

log = logging.getLogger(__name__)


Detector = Callable[[Image], ArrayLike]  # from a picture to (n, 5): each person's box and score
PoseNetwork = Callable[[Image], ArrayLike | None]  # from an upright crop to one person's 17 keypoints


class Tracker(Protocol):
    """A tracker turns one source's frames into observations."""

    @property
    def is_urgent(self) -> bool:
        """Someone may be falling."""

    def update(self, frame: Frame, is_hurried: bool = False) -> Observation:
        """When hurried, it puts off whatever can wait."""

    def look_at(self, xyxy: Floats) -> None:
        """Find out soon whether someone lies at some place."""

    def restart(self) -> None:
        """Forget the background and the tracks at the next frame, and go on with new ids."""

    def finish(self) -> Observation | None:
        """Return one more observation, if the input has ended with a look still to be taken."""


@dataclass(frozen=True)
class Perception:
    """This names the networks to use and what to follow. It can be sent to another process."""

    name: PerceptionName
    networks: tuple[Path, ...] = ()  # for pose: the landmark network, then the detector
    detects_objects: bool = False
    needs: frozenset[Need] = FALLS  # with none, only movement is measured
    threads: int = 1  # that may run a network at one time
    appearance: Path | None = None  # SigLIP, if looks are needed and it is to be had
    is_live: bool = False  # then SigLIP is fetched and run in the background instead
    own_detector: Detector | None = None
    own_pose: PoseNetwork | None = None

    @classmethod
    def find(
        cls,
        name: PerceptionName = "pose",
        use_object_detector: bool = True,
        needs: frozenset[Need] = FALLS,
        is_live: bool = False,
    ) -> Self:
        """Locate or fetch the weights, and say what is lost without any that are out of reach."""
        if name == "silhouette":
            return cls(name)
        found = replace(cls._with_detector(use_object_detector, needs), is_live=is_live)
        if "looks" in needs and not is_live:
            try:
                return replace(found, appearance=hub.picture_half())
            except weights.WeightsUnavailable as error:
                log.warning(hub.WITHOUT_IT, error)
        return found

    @classmethod
    def _with_detector(cls, use_object_detector: bool, needs: frozenset[Need]) -> Self:
        landmarks, refusal = weights.locate(weights.POSE_LANDMARKS), "leave out --no-detector"
        if use_object_detector:
            try:
                return cls("pose", (landmarks, weights.locate(weights.OBJECT_DETECTOR)), True, needs)
            except weights.WeightsUnavailable as error:
                refusal = str(error)
        if "vehicle" in needs:
            raise BetimesError(f"following vehicles needs the object detector; {refusal}")
        if use_object_detector and needs:
            log.warning("Finding people by motion and pose alone, which misses more; %s.", refusal)
        return cls("pose", (landmarks, weights.locate(weights.POSE_DETECTOR)), False, needs)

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

        return PosePerception(self.needs, *self._estimators(), self._ask())

    @property
    def loss(self) -> str | None:
        """Say what is lost for now, and why, if a live camera has no looks."""
        if not (self.is_live and "looks" in self.needs):
            return None
        from betimes.perception.models.siglip import live_appearance

        return (problem := live_appearance().problem) and f"{hub.LOSS}; {problem}"

    def _ask(self) -> "Ask | None":
        from betimes.perception.models.siglip import Appearance, live_appearance

        if "looks" not in self.needs:
            return None
        if self.is_live:
            return live_appearance().ask
        return Appearance(self.appearance, self.threads).ask if self.appearance else None

    def _estimators(self) -> tuple["DetectPeople", "EstimatePose"]:
        from betimes.perception.models.blazepose import PoseEstimator
        from betimes.perception.models.own import OwnDetector, OwnPoseEstimator
        from betimes.perception.models.yolox import ObjectDetector, PoseDetector

        landmarks, detector = self.networks
        finder = ObjectDetector if self.detects_objects else PoseDetector
        return (
            OwnDetector(self.own_detector) if self.own_detector else finder(detector, self.threads),
            OwnPoseEstimator(self.own_pose) if self.own_pose else PoseEstimator(landmarks, self.threads),
        )

    def warm_up(self) -> None:
        """Compile the networks now, which would otherwise stall the first sight of a person."""
        if self.networks:
            from betimes.perception.models.blazepose import Crop

            detect, pose = self._estimators()
            blank = np.zeros(
                (72, 128, 3), np.uint8
            )  # the commonest shape, since the detector is made for one
            detect(blank)
            pose(blank, Crop.around(np.array([0.0, 0, 64, 64]), 0))

    def fingerprint(self, video: Path, camera: Camera, rate: float | None = None) -> str:
        """Changes whenever the observations of this video might."""
        files = (
            [file for _, file in numbered_pictures(video)] if video.is_dir() else [file_and_track(video)[0]]
        )
        parts = [
            *map(pooch.file_hash, files),
            *self._network_hashes,
            *(zone.points for zone in camera.zones_of("privacy")),
            camera.rotate,
        ]
        parts += [file_and_track(video)[1], rate, sorted(self.needs), bool(self.appearance)]
        return hashlib.sha256(f"{code_version()} {self.name} {parts}".encode()).hexdigest()[:32]

    @cached_property
    def _network_hashes(self) -> list[str]:
        return [pooch.file_hash(file) for file in self.networks]
