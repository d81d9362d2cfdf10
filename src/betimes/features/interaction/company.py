"""This tells whether a view holds two people, or one person and their shadow, bedding or double."""

from collections import deque
from itertools import combinations

from betimes.core import boxes
from betimes.core.types import Observation

_RUNS = 8  # of the detector, which it takes to show that someone is alone
_LEAST_SHARE = 0.25  # of them must show two, since a struggle often makes one box of both
_FAIR_SCORE = 0.5  # of a second person, beside someone who was alone; bedding gets less
_DOUBLE, _APART = 0.8, 0.2  # overlaps: of two detections of one body, and of two tracks of two


class Company:
    """This remembers how many people the detector has lately seen."""

    def __init__(self) -> None:
        self._saw_two: deque[bool] = deque(maxlen=_RUNS)

    def update(self, observation: Observation) -> None:
        if observation.detections is None:
            return
        least = _FAIR_SCORE if self.is_alone else 0.0
        found = combinations(observation.detections[observation.detections[:, 4] >= least, :4], 2)
        followed = combinations((track.xyxy for track in observation.tracks if track.measured), 2)
        self._saw_two.append(
            any(boxes.overlap(*pair) < _DOUBLE for pair in found)
            or any(boxes.overlap(*pair) < _APART for pair in followed)
        )

    @property
    def is_alone(self) -> bool:
        return len(self._saw_two) == _RUNS and sum(self._saw_two) < _LEAST_SHARE * _RUNS
