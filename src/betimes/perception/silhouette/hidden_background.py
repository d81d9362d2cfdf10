"""Guess the room behind someone who is already in the first frame, and mend the guess as they move."""

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Frame, Image

_START_SECONDS = 0.6  # whoever moves this soon was already there
_LEAST_CHANGE = 0.002  # share of the pixels
_CHANGE_LEVELS, _GUESS_LEVELS = 25, 30
_SETTLED_SECONDS, _DOUBT_SECONDS = 0.3, 15.0
_LEFT_SHARE = 0.3  # of their pixels show something else, steadily


class HiddenBackground:
    def __init__(self, first: Frame) -> None:
        self._first = self._previous = first
        self._box: Floats | None = None  # round whoever was there
        self._room = first.image.copy()
        self._person = self._guessed = np.zeros(first.image.shape[:2], bool)
        self._changed_at = np.full(self._person.shape, first.time)

    def update(self, frame: Frame) -> Image | None:
        """A better picture of the empty room, whenever there is one."""
        age = frame.time - self._first.time
        if age > (_START_SECONDS if self._box is None else _DOUBT_SECONDS):
            return None
        is_new = _differs(frame.image, self._first.image, _CHANGE_LEVELS)
        self._changed_at[_differs(frame.image, self._previous.image, _CHANGE_LEVELS / 2)] = frame.time
        self._previous = frame
        if self._box is None:
            return self._guess(is_new) if is_new.mean() >= _LEAST_CHANGE else None
        uncovered = self._guessed & ~_differs(frame.image, self._room, _GUESS_LEVELS)
        settled = self._person & (frame.time - self._changed_at >= _SETTLED_SECONDS)
        if (settled & is_new).sum() > _LEFT_SHARE * self._person.sum():
            uncovered |= settled & _differs(frame.image, self._room, _CHANGE_LEVELS / 2)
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
