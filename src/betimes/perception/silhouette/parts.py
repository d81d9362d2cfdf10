"""Follow the head, the torso with the arms, and the legs of one silhouette."""

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Image
from betimes.perception.silhouette.covariance import WindowModel, covariances, pixel_features

_BODY, _PATCH = 40, 72  # pixels: the body is scaled to the first, in a square of the second
_SIZES = [(9, 8), (22, 15), (22, 18)]  # width and height of each part's window
_SEARCH = np.indices((3, 3)).reshape(2, -1).T - 1
_ANCHOR_PULL = 20.0  # distance, for each body length between a window and where the outline puts its part


class PartTracker:
    """Each window moves to the nearby place that looks most like it. The outline keeps it from drifting."""

    def __init__(self) -> None:
        self._models = [WindowModel() for _ in _SIZES]
        self._offsets: Floats | None = None  # of the parts from their anchors, in patch pixels
        self._length = 0.0

    def update(self, image: Image, mask: Image, xyxy: Floats) -> Floats:
        """(3, 4): the parts' boxes. `mask` is 1 on this body, and has the image's size."""
        self._length = max(boxes.longer_side(xyxy), 0.995 * self._length)
        scale = _BODY / self._length
        origin = boxes.centre(xyxy) - _PATCH / 2 / scale
        matrix = np.column_stack([np.eye(2) * scale, -origin * scale])
        patch = cv2.warpAffine(cv2.copyTo(image, mask), matrix, (_PATCH, _PATCH))
        # Lifted off black, so that dark clothes still differ from what is not the body.
        body = cv2.warpAffine(mask * np.uint8(255), matrix, (_PATCH, _PATCH))
        features = pixel_features(cv2.addWeighted(patch, 0.7, cv2.merge([body] * 3), 0.3, 0))
        anchors = _anchors(body)
        offsets = np.zeros((3, 2)) if self._offsets is None else self._offsets
        parts = []
        for at, (model, size) in enumerate(zip(self._models, _SIZES, strict=True)):
            half = np.array(size) / 2
            tries = np.concatenate(
                [_SEARCH, _SEARCH + offsets[at]]
            )  # round the anchor, and where it last was
            corners = np.clip(np.rint(anchors[at] - half + tries), 0, _PATCH - 2 * half).astype(int)
            away = corners + half - anchors[at]
            best = model.choose(
                covariances(features, corners, size), _ANCHOR_PULL * np.hypot(*away.T) / _BODY
            )
            offsets[at] = away[best]
            parts.append(np.concatenate([corners[best], corners[best] + size]) / scale + np.tile(origin, 2))
        self._offsets = offsets
        return np.array(parts)


def _anchors(body: Image) -> Floats:
    """(3, 2): where the parts lie along the trunk, which is what is left once the arms are worn away."""
    worn = cv2.morphologyEx(body, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) // 128
    _, pieces, stats, centres = cv2.connectedComponentsWithStats(worn)
    axis = centres[1 + stats[1:, 4].argmax(), 0] if pieces.any() else 0
    trunk = (pieces > 0) & (np.abs(centres[:, 0] - axis) < 0.1 * _BODY)[pieces.astype(int)]
    rows, columns = np.nonzero(trunk if trunk.any() else body >= body.max())
    feet = np.nonzero(body >= body.max() / 2)[0].max()
    head = rows < rows.min() + _SIZES[0][1] - 2
    legs_middle = feet - _SIZES[2][1] / 2
    upper = rows <= max(feet - _SIZES[2][1], rows.min() + _SIZES[0][1])
    lower = rows >= min(feet - _SIZES[2][1], rows.max())
    torso_middle = max(rows[upper].mean(), (rows.min() + _SIZES[0][1] + feet - _SIZES[2][1]) / 2)
    middles = [rows[head].mean(), torso_middle, legs_middle]
    return (
        np.array([[columns[part].mean(), y] for part, y in zip((head, upper, lower), middles, strict=True)])
        + 0.5
    )
