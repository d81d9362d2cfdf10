"""Choose the weights once, and make a tracker for each source."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import pooch

from betimes.perception import weights
from betimes.perception.detectors import ObjectDetector, PoseDetector
from betimes.perception.pose import PoseEstimator
from betimes.perception.tracker import PeopleTracker

log = logging.getLogger(__name__)

# Raise it with any change that alters observations: cached ones are keyed by it.
PERCEPTION_VERSION = 1


@dataclass(frozen=True)
class Perception:
    landmarks: Path
    detector: Path
    detects_objects: bool

    @classmethod
    def find(cls, use_object_detector: bool = True) -> Self:
        landmarks = weights.locate(weights.POSE_LANDMARKS)
        if use_object_detector:
            try:
                return cls(landmarks, weights.locate(weights.OBJECT_DETECTOR), detects_objects=True)
            except weights.WeightsUnavailable as error:
                log.warning("Finding people by motion and pose alone, which misses more; %s.", error)
        return cls(landmarks, weights.locate(weights.POSE_DETECTOR), detects_objects=False)

    def new_tracker(self) -> PeopleTracker:
        cv2.setNumThreads(0)  # on pictures this small, its threads only burn CPU time
        detector = ObjectDetector(self.detector) if self.detects_objects else PoseDetector(self.detector)
        return PeopleTracker(detector, PoseEstimator(self.landmarks))

    def fingerprint(self, video: Path) -> str:
        """Changes whenever the observations of this video might."""
        parts = [pooch.file_hash(file) for file in (video, self.landmarks, self.detector)]
        return hashlib.sha256(f"{PERCEPTION_VERSION} {parts}".encode()).hexdigest()[:32]
