"""This proposes places where someone may lie who was never seen to move."""

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Image
from betimes.perception.models.yolox import DetectPeople

_MOST = 3


def survey(detect: DetectPeople, image: Image) -> list[Floats]:
    """Return the likeliest boxes. The detector knows standing bodies best, so the picture is turned.

    The look alone takes a rug or a dropped coat for a person too often, so the two must agree.
    """
    found: list[tuple[float, Floats]] = []
    for turns in range(4):
        turned = np.ascontiguousarray(np.rot90(image, turns))
        for each in detect(turned):
            (left, top, right, bottom), (height, width) = each.xyxy.tolist(), turned.shape[:2]
            for _ in range(turns):
                left, top, right, bottom = height - bottom, left, height - top, right
                height, width = width, height
            found.append((each.score, np.array([left, top, right, bottom])))
    places: list[Floats] = []
    for _, xyxy in sorted(found, key=lambda each: -each[0]):
        if all(boxes.overlap(xyxy, other) < 0.5 for other in places):
            places.append(xyxy)
    return places[:_MOST]
