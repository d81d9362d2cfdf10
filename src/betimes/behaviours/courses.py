"""How incidents other than falls go on, and end."""

import numpy as np

from betimes import boxes
from betimes.cues.stream import SCENE, Subject
from betimes.types import Observation, Spot


class WhileSeen:
    """The course of an action: it is over when it has not been seen for a moment."""

    _PAUSE_SECONDS = 1.5
    has_aftermath = False

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        self.subject, self._active_at, self.spot = subject, observation.time, spot

    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        if is_active:
            self._active_at = observation.time
        if observation.time - self._active_at < self._PAUSE_SECONDS:
            return None
        if self.subject in (SCENE, *(track.id for track in observation.everything)):
            return "stopped", "it has stopped"
        return "out of view", "no longer in view"

    def covers(self, subject: Subject) -> bool:
        return subject == self.subject


class AtSpot(WhileSeen):
    """The course of someone staying put: it passes to whichever track is where they were."""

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
    """The course of a thing that was left: someone standing by it does not end it, but its going does."""

    def __init__(self, subject: Subject, observation: Observation, spot: Spot | None) -> None:
        super().__init__(subject, observation, spot)
        self._is_followed = subject >= 0

    def follow(self, observation: Observation, is_active: bool) -> tuple[str, str] | None:
        there = [
            thing
            for thing in observation.things
            if not self.spot or boxes.shared_area(thing.xyxy, boxes.grown(np.array(self.spot.xyxy), 1.0))
        ]
        # With no picture, or after a restart, nothing says that it has gone.
        is_blind = not self._is_followed or not observation.has_picture
        if is_blind or any(thing.id == self.subject for thing in there):
            self._active_at = observation.time
        if observation.time - self._active_at < self._PAUSE_SECONDS:
            return None
        return "picked up", "it is no longer there"
