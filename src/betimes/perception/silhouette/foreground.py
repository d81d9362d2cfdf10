"""This finds the mask of whoever is in the picture, without any network."""

from collections.abc import Sequence

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Frame, Image
from betimes.perception.motion.sensor import MotionSensor
from betimes.perception.silhouette.hidden_background import HiddenBackground

_RIM_CONTRAST = 1.3


def is_mask(image: Image) -> bool:
    """White on black, but for the grey fringe that scaling and compression leave."""
    black, white = (
        cv2.inRange(image, (low,) * 3, (high,) * 3).mean() / 255 for low, high in ((0, 15), (200, 255))
    )
    return bool(black > 0.5 and 1 - black - white < 0.002 + 1.5 * white)


def stands_out(image: Image, body: Image) -> bool:
    """A body has edges along its outline. The gap left by something that has gone has none."""
    edges = cv2.morphologyEx(
        cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)
    )
    rim = cv2.morphologyEx(body, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    around = cv2.dilate(body, np.ones((13, 13), np.uint8)) & (1 - (rim | body))
    return cv2.mean(edges, rim)[0] > _RIM_CONTRAST * cv2.mean(edges, around)[0]


class Foreground:
    """This subtracts the background. A video that is already a mask is taken as one."""

    def __init__(self) -> None:
        self._sensor = MotionSensor(lightest_body=0.8)
        self._hidden: HiddenBackground | None = None

    def update(self, frame: Frame, people: Sequence[Floats]) -> tuple[Image, Floats | None]:
        """The mask, and the flow as in `Observation`."""
        if is_mask(frame.image):
            return (frame.image[..., 1] > 127).astype(np.uint8), None
        occupied = [boxes.grown(xyxy, 0.05) for xyxy in people]
        if not self._hidden:
            self._hidden = HiddenBackground(frame)
        elif (room := self._hidden.update(frame)) is not None:
            self._sensor.assume_room(room)
        motion = self._sensor.update(frame, [], occupied)
        smooth = cv2.resize(
            motion.foreground * np.uint8(255), frame.image.shape[1::-1], interpolation=cv2.INTER_LINEAR
        )
        return (smooth > 127).astype(np.uint8), motion.grid()
