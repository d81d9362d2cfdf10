"""A lifecycle says how an incident goes on, and ends, once it has been opened."""

from abc import ABC, abstractmethod

import numpy as np

from betimes.core import boxes
from betimes.core.types import Observation, Spot
from betimes.features.scene_state import SceneState
from betimes.features.stream import SCENE, Subject


class Lifecycle(ABC):
    """A lifecycle follows the subject of one incident until it is over."""

    has_aftermath = False  # it is confirmed by what follows it, which a file may not show
    spot: Spot | None

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        self.subject, self.spot = subject, spot  # the subject may pass to another track

    @abstractmethod
    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        """Return a reason and a why, for as long as the incident looks over."""

    def has_happened(self, observation: Observation) -> bool:
        """Say whether the input's last frame shows the aftermath, when there was no time to confirm it."""
        return False

    def is_undone(self, observation: Observation) -> bool:
        """Say whether the last frame plainly shows no aftermath."""
        return False

    def has_recurred(self, observation: Observation) -> bool:
        """Say whether it has plainly happened a second time, although its end was not seen."""
        return False

    def covers(self, subject: Subject) -> bool:
        """Say whether what a subject does is part of this incident, rather than a new one."""
        return subject == self.subject

    @staticmethod
    def was_seen_to_start(scene: SceneState | None, subject: Subject) -> bool:
        """Say whether an incident that opens now is new, and cannot be one that another camera has."""
        return False


class WhileSeen(Lifecycle):
    """An action is over when it has not been seen for a moment."""

    _PAUSE_SECONDS = 1.5

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        super().__init__(subject, observation, spot)
        self._active_at = observation.time

    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        if is_active:
            self._active_at = observation.time
        if observation.time - self._active_at < self._PAUSE_SECONDS:
            return None
        if self.subject in (SCENE, *(track.id for track in observation.everything)):
            return "stopped", "it has stopped"
        return "out of view", "no longer in view"


class AtSpot(WhileSeen):
    """An incident of someone who stays put passes to whichever track is where they were."""

    _PAUSE_SECONDS = 5.0

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        super().__init__(subject, observation, spot)
        self._spot = np.array(spot.xyxy) if spot else None

    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        if (spot := self._spot) is not None:
            own = [track for track in observation.tracks if track.id == self.subject]
            there = [
                track for track in observation.tracks if boxes.shared_area(track.xyxy, boxes.grown(spot, 0.6))
            ]
            if own and is_active:
                # Slowly, so that it is not dragged off by a passer-by who has taken their id.
                self._spot = spot + (own[0].xyxy - spot) * min((observation.time - self._active_at) / 2, 1)
            elif there:
                self.subject = max(there, key=lambda track: boxes.iou(track.xyxy, spot)).id
        return super().follow(observation, is_active)


class UntilGone(WhileSeen):
    """An incident of a left object ends when the object goes, and not when someone stands by it."""

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        super().__init__(subject, observation, spot)
        self._is_followed = subject >= 0

    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        there = [
            thing
            for thing in observation.objects
            if not self.spot or boxes.shared_area(thing.xyxy, boxes.grown(np.array(self.spot.xyxy), 1.0))
        ]
        # With no picture, or after a restart, nothing says that it has gone.
        is_blind = not self._is_followed or not observation.has_picture
        if is_blind or any(thing.id == self.subject for thing in there):
            self._active_at = observation.time
        if observation.time - self._active_at < self._PAUSE_SECONDS:
            return None
        return "picked up", "it is no longer there"
