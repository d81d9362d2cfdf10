"""These methods use motion energy and history images (Bobick and Davis, 2001)."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from betimes.core.types import Floats, Image
from betimes.evaluation.baselines.baseline import Baseline
from betimes.evaluation.baselines.frames import fit_frames, svm

_CHANGE_LEVELS = 20
_DURATIONS = 4, 14  # steps; the paper also searches over several
_HU_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])
_TEMPLATE_SIDE = 12


def _describe(of_history: Callable[[Image], Floats], frames: Iterable[Image]) -> Iterator[Floats]:
    before, age = None, np.empty((), np.float32)
    for frame in frames:
        if before is None:
            before, age = frame, np.full(frame.shape, np.inf, np.float32)
        changed = cv2.medianBlur(cv2.absdiff(frame, before), 3) > _CHANGE_LEVELS
        before, age = frame, np.where(changed, np.float32(0), age + 1)
        yield np.concatenate([of_history(np.maximum(1 - age / steps, 0)) for steps in _DURATIONS])


def _hu_moments(history: Image) -> Floats:
    """Of energy and history. Roots bring the seven to one scale. A mirror changes the last one's sign."""
    hu = np.array([cv2.HuMoments(cv2.moments(history, is_energy)).ravel() for is_energy in (True, False)])
    hu[:, 6] = np.abs(hu[:, 6])
    return np.arcsinh(30 * np.sign(hu) * np.abs(hu) ** (1 / _HU_DEGREES)).ravel()


def _template(history: Image) -> Floats:
    """The image itself, cut to the movement and facing one way."""
    left, top, width, height = cv2.boundingRect((history > 0).view(np.uint8))
    cut = history[top : top + max(height, 1), left : left + max(width, 1)]
    small = cv2.resize(cut, (_TEMPLATE_SIDE, _TEMPLATE_SIDE), interpolation=cv2.INTER_AREA)
    is_leftward = small[:, : _TEMPLATE_SIDE // 2].sum() > small[:, _TEMPLATE_SIDE // 2 :].sum()
    return np.append(small[:, ::-1] if is_leftward else small, np.log((width + 1) / (height + 1)))


def _classifier(cost: float | None, rows: int) -> Any:
    """Without a cost, the paper's own: the nearest class by Mahalanobis distance."""
    return svm(cost, rows) if cost else LinearDiscriminantAnalysis("lsqr", shrinkage=0.05)


BASELINES = [
    Baseline(
        name, "Space-time volume", partial(fit_frames, _classifier), (None, 3, 30), partial(_describe, way)
    )
    for name, way in (("mhi", _hu_moments), ("mhi-template", _template))
]
