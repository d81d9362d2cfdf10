"""Tell a camera that cannot see from a quiet room."""

import zlib
from collections import OrderedDict, deque

import cv2
import numpy as np

from betimes.core.types import Frame, Image

LEAST_RATE = 5.0  # frames analysed a second
_DEAD_SECONDS, _RATE_SECONDS, _LOOK_SECONDS = 3.0, 5.0, 0.5
_FROZEN_SECONDS, _PICTURES_REMEMBERED = 30.0, 600
_DARK_LEVEL, _LEAST_DETAIL = 24, 3.2  # of 255, in the brightest and most detailed 3% of the view
_CAPTION_SHARE = 0.12  # at the top and bottom, where cameras write the time even when they see nothing
_WELL_SECONDS = 10.0


class ViewHealth:
    """This says what is wrong with one camera's view now. Times are `time.monotonic()`."""

    def __init__(self, now: float, patience: float) -> None:
        self._frames: deque[float] = deque()
        self._frame_at = self._looked_at = -np.inf
        self._flowing_since = self._changed_at = now
        self._frozen_after = min(_FROZEN_SECONDS, patience)
        self._pictures: OrderedDict[int, None] = OrderedDict()
        self._flaw: str | None = None
        self.rate = 0.0

    def note(self, frame: Frame, now: float, hidden: Image | None = None) -> None:
        """`hidden` marks the pixels of privacy masks, at any size."""
        if now - self._frame_at > _DEAD_SECONDS:
            self._flowing_since = now
        self._frame_at = now
        self._frames.append(now)
        while now - self._frames[0] > _RATE_SECONDS:
            self._frames.popleft()
        self.rate = (len(self._frames) - 1) / max(now - self._frames[0], 1e-3)
        if now - self._looked_at >= _LOOK_SECONDS:
            self._looked_at = now
            self._look(frame.image, now, hidden)

    def has_frames(self, now: float) -> bool:
        return now - self._frame_at <= _DEAD_SECONDS

    def flaw(self, now: float) -> str | None:
        if not self.has_frames(now):
            return "no picture"
        is_slow = now - self._flowing_since > _DEAD_SECONDS and self.rate < 0.95 * LEAST_RATE
        is_frozen = now - self._changed_at > self._frozen_after
        return self._flaw or ("frozen" if is_frozen else "too slow" if is_slow else None)

    def _look(self, image: Image, now: float, hidden: Image | None) -> None:
        margin = round(len(image) * _CAPTION_SHARE)
        view = image[margin : len(image) - margin]
        sample = cv2.cvtColor(
            cv2.resize(view, (256, 144), interpolation=cv2.INTER_NEAREST), cv2.COLOR_BGR2GRAY
        )
        # A sensor's noise never repeats. A frozen picture that is encoded again and again does.
        if (picture := zlib.crc32(sample.tobytes())) not in self._pictures:
            self._changed_at, self._pictures[picture] = now, None
        if len(self._pictures) > _PICTURES_REMEMBERED:
            self._pictures.popitem(last=False)
        small = cv2.blur(
            cv2.resize(sample.astype(np.float32), (64, 36), interpolation=cv2.INTER_AREA), (2, 2)
        )
        detail = np.abs(cv2.Laplacian(small, cv2.CV_32F))
        shown = np.ones(small.shape, bool)
        if hidden is not None:
            margin = round(len(hidden) * _CAPTION_SHARE)
            mask = cv2.resize(hidden[margin : len(hidden) - margin].astype(np.uint8), (64, 36))
            shown = cv2.dilate(mask, np.ones((7, 7), np.uint8)) == 0
        if shown.any() and np.quantile(small[shown], 0.97) < _DARK_LEVEL:
            self._flaw = "too dark"
        else:
            self._flaw = (
                None if shown.any() and np.quantile(detail[shown], 0.97) >= _LEAST_DETAIL else "covered"
            )


class Patience:
    """This tells when a problem has lasted. One that comes and goes adds up, and is told once."""

    def __init__(self, seconds: float, now: float) -> None:
        self._seconds, self._time, self._level = seconds, now, 0.0
        self.trouble: str | None = None

    def update(self, problem: str | None, now: float) -> str | None:
        elapsed, self._time = now - self._time, now
        self._level = min(max(self._level + (elapsed if problem else -elapsed / 2), 0.0), self._seconds)
        if problem and (self.trouble or self._level >= self._seconds):
            self.trouble = problem
        elif self._level <= max(self._seconds - _WELL_SECONDS, self._seconds / 2):
            self.trouble = None
        return self.trouble
