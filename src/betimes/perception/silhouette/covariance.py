"""In covariance tracking (Porikli et al., 2006), a window is the covariance of its pixels' features."""

from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from betimes.core.types import Floats, Image, Ints

_REGULARISER = 1e-3  # a mask or a plain wall has features that do not vary
_RECENT_WINDOWS = 6
_MEAN_ROUNDS = 2


def pixel_features(image: Image) -> Floats:
    """(height, width, 7): position, colour and the size of the gradient, each of about unit range."""
    colour = image.astype(np.float32) / 255
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    return np.dstack([*np.indices(grey.shape, np.float32) / len(grey), colour, *np.abs(np.gradient(grey))])


def covariances(features: Floats, corners: Ints, size: tuple[int, int]) -> Floats:
    """(windows, 7, 7) for windows of one width and height, at (windows, 2) whole-pixel corners x, y."""
    windows = np.lib.stride_tricks.sliding_window_view(features, size[::-1], axis=(0, 1))[
        corners[:, 1], corners[:, 0]
    ]
    pixels = windows.reshape(len(corners), features.shape[2], -1)
    centred = pixels - pixels.mean(axis=2, keepdims=True)
    return centred @ centred.mT / pixels.shape[2] + _REGULARISER * np.eye(features.shape[2])


def distance(model: Floats, others: Floats) -> Floats:
    """The root of the summed squared logarithms of the generalised eigenvalues."""
    whiten = _on_eigenvalues(model, lambda values: values**-0.5)
    return np.linalg.norm(np.log(np.linalg.eigvalsh(whiten @ others @ whiten)), axis=-1)


def riemannian_mean(matrices: Floats) -> Floats:
    mean = matrices.mean(axis=0)
    for _ in range(_MEAN_ROUNDS):
        root = _on_eigenvalues(mean, np.sqrt)
        whiten = np.linalg.inv(root)
        step = _on_eigenvalues(whiten @ matrices @ whiten, np.log).mean(axis=0)
        mean = root @ _on_eigenvalues(step, np.exp) @ root
    return mean


def _on_eigenvalues(symmetric: Floats, function: Callable[[Floats], Floats]) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * function(values)[..., None, :] @ vectors.mT


class WindowModel:
    """This models one window as the mean of its recent covariances."""

    def __init__(self) -> None:
        self._recent: deque[Floats] = deque(maxlen=_RECENT_WINDOWS)

    def choose(self, candidates: Floats, penalties: Floats) -> int:
        """The candidate nearest to the model once its penalty is added; the model then learns from it."""
        costs = (
            penalties + distance(riemannian_mean(np.array(self._recent)), candidates)
            if self._recent
            else penalties
        )
        best = int(costs.argmin())
        self._recent.append(candidates[best])
        return best
