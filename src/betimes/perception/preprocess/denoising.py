"""Smooth away a dark picture's grain, which blinds the networks. A clean picture passes untouched."""

import cv2
import numpy as np

from betimes.core.quantiles import quantile
from betimes.core.types import Frame, Image

_NOISY_LEVELS = 4.0  # the median change of a pixel between frames
_STILL_WEIGHT = 0.2  # of a new frame, where nothing moves
_BLUR_PIXELS = 0.9


class Denoiser:
    """The denoiser averages still pixels over time, once it has found a picture grainy."""

    def __init__(self) -> None:
        self._sample: Image | None = None
        self._clean: Image | None = None
        self._noise = 0.0

    def __call__(self, frame: Frame, is_brief: bool = False) -> Frame:
        stride = max(frame.image.shape[:2]) // 48 + 1
        before, self._sample = self._sample, frame.image[::stride, ::stride, 1]
        if before is not None and not is_brief and (change := self._sample.astype(np.int32) - before).any():
            # Centred and capped, so that neither a light switch nor a cut passes for noise.
            spread = quantile(np.abs(change - int(quantile(change))))
            self._noise += min(max(spread - self._noise, -1.5), 1.5)
        if self._noise < _NOISY_LEVELS:
            self._clean = None
            return frame
        image = cv2.GaussianBlur(frame.image, (0, 0), _BLUR_PIXELS)
        if self._clean is not None:
            difference = cv2.blur(image[..., 1].astype(np.float32) - self._clean[..., 1], (5, 5))
            moved = cv2.dilate(np.abs(difference), np.ones((5, 5), np.uint8)) / self._noise
            weight = np.clip(2 * (moved - 0.5), _STILL_WEIGHT, 1).astype(np.float32)
            image = cv2.blendLinear(image, self._clean, weight, 1 - weight)
        self._clean = image
        return Frame(frame.time, image)
