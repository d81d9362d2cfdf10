"""Tell a camera that cannot see from a quiet room."""

import logging
import time
import zlib
from collections import OrderedDict, deque
from itertools import islice

import cv2
import numpy as np

from betimes.core.types import Frame, Image

LEAST_RATE = 5.0  # frames a second, while something moves
_FULL_RATE, _MOST_SKIPPED = 10.0, 0.25  # frames may be skipped down to this rate, or by this share
_MOVING_LEVELS, _SLOW_FRAMES = 12, 3
_DEAD_SECONDS, _RATE_SECONDS, _LOOK_SECONDS = 4.5, 5.0, 0.5
_FROZEN_SECONDS, _PICTURES_REMEMBERED = 30.0, 600
_DARK_LEVEL, _LEAST_DETAIL = 24, 3.2  # of 255, in the brightest and most detailed 3% of the view
_CAPTION_SHARE = 0.12  # at the top and bottom, where cameras write the time even when they see nothing
_WELL_SECONDS, _MOST_LATE_SECONDS = 10.0, 3.0
_MANY_FAULTS, _FAULT_SECONDS = 3, 60.0

log = logging.getLogger(__name__)


class ViewHealth:
    """This says what is wrong with one camera's view now. Times are `time.monotonic()`."""

    def __init__(self, now: float, patience: float) -> None:
        self._frames: deque[tuple[float, int]] = deque()  # with the count of those skipped so far
        self._small: Image | None = None
        self._slow_moves = 0  # in a row
        self._frame_at = self._looked_at = -np.inf
        self._flowing_since = self._changed_at = now
        self._frozen_after = min(_FROZEN_SECONDS, patience)
        self._pictures: OrderedDict[int, None] = OrderedDict()
        self._flaw: str | None = None
        self.rate = 0.0

    def note(self, frame: Frame, now: float, hidden: Image | None = None, skipped: int = 0) -> None:
        """`hidden` marks the pixels of privacy masks, at any size. `skipped` counts all frames so far."""
        if now - self._frame_at > _DEAD_SECONDS:
            self._flowing_since = now
        self._frame_at = now
        self._frames.append((now, skipped))
        while now - self._frames[0][0] > _RATE_SECONDS:
            self._frames.popleft()
        self.rate = (len(self._frames) - 1) / max(now - self._frames[0][0], 1e-3)
        self._note_pace(frame)
        if now - self._looked_at >= _LOOK_SECONDS:
            self._looked_at = now
            self._look(frame.image, now, hidden)

    def _note_pace(self, frame: Frame) -> None:
        """Many cameras slow down in a still room, so only the frames of a movement show how fast one is."""
        recent = [at for at, _ in islice(reversed(self._frames), _SLOW_FRAMES + 1)]
        if len(recent) > _SLOW_FRAMES and recent[0] - recent[-1] < _SLOW_FRAMES / (0.95 * LEAST_RATE):
            self._slow_moves, self._small = 0, None
            return
        before, self._small = (
            self._small,
            cv2.resize(frame.thumbnail(), (32, 24), interpolation=cv2.INTER_AREA)[3:-3],
        )
        if before is not None and cv2.norm(before, self._small, cv2.NORM_INF) > _MOVING_LEVELS:
            self._slow_moves += 1
        elif self._slow_moves < _SLOW_FRAMES:
            self._slow_moves = 0

    def overload(self, now: float, late: float = 0.0) -> str | None:
        """Say how many frames are skipped for lack of CPU time, and how late they are, if either matters."""
        if not self.has_frames(now) or now - self._flowing_since < _RATE_SECONDS:
            return None
        skipped = self._frames[-1][1] - self._frames[0][1]
        share = skipped / (skipped + len(self._frames))
        if (share < _MOST_SKIPPED or self.rate >= _FULL_RATE) and late < _MOST_LATE_SECONDS:
            return None
        return (
            f"overloaded: the machine is too busy, so alerts come {max(late, 1):.0f} s late, "
            f"and {share:.0%} of its frames are skipped"
        )

    def has_frames(self, now: float) -> bool:
        return now - self._frame_at <= _DEAD_SECONDS

    def flaw(self, now: float) -> str | None:
        if not self.has_frames(now):
            return "no picture"
        is_slow = self._slow_moves >= _SLOW_FRAMES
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


class Faults:
    """This logs the unexpected exceptions of one thread, and says when they keep coming."""

    def __init__(self, name: str) -> None:
        self.count, self._name = 0, name
        self._recent: deque[tuple[float, str]] = deque(maxlen=_MANY_FAULTS)

    def note(self, part: str, error: Exception) -> None:
        if not self.problem:  # or the same traceback would fill the log at every frame
            log.error("%s: %s failed, and goes on.", self._name, part, exc_info=error)
        self.count += 1
        self._recent.append((time.monotonic(), part))

    @property
    def problem(self) -> str | None:
        recent = list(self._recent)
        if len(recent) < _MANY_FAULTS or time.monotonic() - recent[0][0] > _FAULT_SECONDS:
            return None
        return f"{recent[-1][1]} keeps failing; the log has the cause"


class Patience:
    """This tells when a problem has lasted. One that comes and goes adds up, and is told once."""

    def __init__(self, seconds: float, now: float) -> None:
        self._seconds, self._time, self._level = seconds, now, 0.0
        self.trouble: str | None = None

    def update(self, problem: str | None, now: float, at_once: bool = False) -> str | None:
        elapsed, self._time = now - self._time, now
        self._level = min(max(self._level + (elapsed if problem else -elapsed / 2), 0.0), self._seconds)
        if problem and at_once:
            self._level = self._seconds
        if problem and (self.trouble or self._level >= self._seconds):
            self.trouble = problem
        elif self._level <= max(self._seconds - _WELL_SECONDS, self._seconds / 2):
            self.trouble = None
        return self.trouble
