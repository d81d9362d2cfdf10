"""Guess the room behind someone who is already in the first frame, and mend the guess as they move."""

from dataclasses import dataclass

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Frame, Image


@dataclass(frozen=True)
class HiddenBackgroundConfig:
    """These numbers tune the guess at the room behind someone. Levels are out of 255."""

    start_seconds: float = 0.6  # whoever moves this soon was already there
    least_change: float = 0.002  # of the pixels must change to show someone
    change_levels: int = 25  # less change than this is noise
    guess_levels: int = 30  # by which a guessed background may be wrong
    settled_seconds: float = 0.3  # without change, before an uncovered pixel is believed
    doubt_seconds: float = 15.0  # after which the guess is no longer mended
    left_share: float = 0.3  # of their pixels steadily show something else once they have left


_CONFIG = HiddenBackgroundConfig()


class HiddenBackground:
    """This keeps the guess for one view."""

    def __init__(self, first: Frame) -> None:
        self._first = self._previous = first
        self._box: Floats | None = None  # round whoever was there
        self._room = first.image.copy()
        self._person = self._guessed = np.zeros(first.image.shape[:2], bool)
        self._changed_at = np.full(self._person.shape, first.time)

    def update(self, frame: Frame) -> Image | None:
        """A better picture of the empty room, whenever there is one."""
        age = frame.time - self._first.time
        if age > (_CONFIG.start_seconds if self._box is None else _CONFIG.doubt_seconds):
            return None
        is_new = _differs(frame.image, self._first.image, _CONFIG.change_levels)
        self._changed_at[_differs(frame.image, self._previous.image, _CONFIG.change_levels / 2)] = frame.time
        self._previous = frame
        if self._box is None:
            return self._guess(is_new) if is_new.mean() >= _CONFIG.least_change else None
        uncovered = self._guessed & ~_differs(frame.image, self._room, _CONFIG.guess_levels)
        settled = self._person & (frame.time - self._changed_at >= _CONFIG.settled_seconds)
        if (settled & is_new).sum() > _CONFIG.left_share * self._person.sum():
            uncovered |= settled & _differs(frame.image, self._room, _CONFIG.change_levels / 2)
        if not uncovered.any():
            return None
        self._room[uncovered], self._guessed = frame.image[uncovered], self._guessed & ~uncovered
        return self._room

    def _guess(self, moved: Image) -> Image:
        image = self._first.image
        left, top, width, height = cv2.boundingRect(moved.astype(np.uint8))
        grown = boxes.grown(np.array([left, top, left + width, top + height], float), 0.2)
        self._box = boxes.clipped(grown, (image.shape[1], image.shape[0]))
        labels = np.zeros(moved.shape, np.uint8)
        if (
            boxes.area(self._box) < 0.8 * moved.size
        ):  # else too little is left to tell what the room looks like
            window = np.concatenate([self._box[:2], boxes.extent(self._box)]).astype(int).tolist()
            cv2.setRNGSeed(0)
            cv2.grabCut(image, labels, window, np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_RECT)
        person = cv2.dilate(((labels == cv2.GC_PR_FGD) | moved).astype(np.uint8), np.ones((7, 7), np.uint8))
        self._room = cv2.inpaint(image, person, 3, cv2.INPAINT_TELEA)
        self._person = self._guessed = person > 0
        return self._room


def _differs(a: Image, b: Image, levels: float) -> Image:
    unlike = 255 - cv2.inRange(cv2.absdiff(a, b), (0, 0, 0), (levels,) * 3)
    return cv2.morphologyEx(unlike, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)) > 0
