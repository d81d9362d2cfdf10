"""These networks propose where people and objects are in a whole picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Image
from betimes.perception.models.blazepose import Crop
from betimes.perception.models.runtime import Network, sigmoid

COCO_CLASSES = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,"
    "handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,"
    "skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,"
    "sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,dining table,"
    "toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,book,"
    "clock,vase,scissors,teddy bear,hair drier,toothbrush"
).split(",")
VEHICLES = ("car", "truck", "bus", "motorcycle")
_STRIDES = 8, 16, 32


@dataclass(frozen=True)
class Detection:
    """A detection is a box and its score."""

    xyxy: Floats
    score: float
    crop: Crop | None = None  # given by a detector that knows which way up the body is, but not its outline


DetectPeople = Callable[[Image], list[Detection]]


class ObjectDetector:
    """This detector runs YOLOX-Nano."""

    INPUT = 416
    _MIN_SCORE, _LEAST_OBJECTNESS = 0.25, 0.1

    def __init__(self, weights: Path, threads: int = 1) -> None:
        # One for each shape, since a network of fixed size is much the quicker.
        self._network = cache(lambda shape: Network(weights, shape=shape, threads=threads))
        self._last: tuple[Image, int, tuple[Floats, Floats, Floats]] | None = None

    def __call__(self, image: Image, side: int | None = None) -> list[Detection]:
        """A `side` under `INPUT` costs less, and finds only larger things."""
        return self.any_of(image, ["person"], side=side)

    def objects(
        self, image: Image, wanted: Sequence[str] = COCO_CLASSES, side: int | None = None
    ) -> list[tuple[str, Detection]]:
        return [(name, found) for name in wanted for found in self.any_of(image, [name], side=side)]

    def any_of(
        self, image: Image, names: Sequence[str], least: float = _MIN_SCORE, side: int | None = None
    ) -> list[Detection]:
        """Those of some classes taken as one, since a van is half a car and half a truck."""
        centres, sides, classes = self._proposals(image, side or self.INPUT)
        columns = list(map(COCO_CLASSES.index, names))
        scores = classes[:, columns].sum(axis=1).clip(0, 1)
        if len(columns) > 1:  # or the small doubts of many classes would add up to a vehicle on a person
            scores *= np.isin(classes.argmax(axis=1), columns)
        xyxy, size = np.hstack([centres - sides / 2, centres + sides / 2]), (image.shape[1], image.shape[0])
        rows = _strongest(centres, sides, scores, least, overlap=0.45)
        return [Detection(boxes.clipped(xyxy[row], size), float(scores[row])) for row in rows]

    def _proposals(self, image: Image, side: int) -> tuple[Floats, Floats, Floats]:
        """Centres, sides and each class's score. The network runs once, however many ask of a picture."""
        if not self._last or self._last[0] is not image or self._last[1] < side:
            small, scale = _shrunk(image, side)
            network = self._network((3, *(length + -length % _STRIDES[-1] for length in small.shape[:2])))
            pixels = _padded(small, network.shape[1:], 114)
            (raw,), (cells, strides) = network(np.array(cv2.split(pixels))), _anchors(*pixels.shape[:2])
            rows = np.flatnonzero(raw[:, 4] > self._LEAST_OBJECTNESS)
            raw, strides = raw[rows], strides[rows] / scale
            centres, sides = (raw[:, :2] + cells[rows]) * strides, np.exp(raw[:, 2:4]) * strides
            self._last = image, side, (centres, sides, raw[:, 4:5] * raw[:, 5:])
        return self._last[2]


class PoseDetector:
    """BlazePose's own detector infers a body from its face. It stands in for YOLOX."""

    _INPUT = 224
    _MIN_SCORE = 0.5

    def __init__(self, weights: Path, threads: int = 1) -> None:
        self._network = Network(weights, threads=threads)
        self._anchors = np.concatenate(
            [
                np.repeat(
                    (_grid(self._INPUT // stride, self._INPUT // stride) + 0.5) * stride, per_cell, axis=0
                )
                for stride, per_cell in ((8, 2), (16, 2), (32, 6))
            ]
        )

    def __call__(self, image: Image) -> list[Detection]:
        small, scale = _shrunk(image, self._INPUT)
        pixels = _padded(small, (self._INPUT, self._INPUT), 0)
        raw, logits = self._network(pixels[..., ::-1] / 127.5 - 1)
        scores = sigmoid(logits[:, 0])
        faces, hips, scale_points = ((raw[:, at : at + 2] + self._anchors) / scale for at in (0, 4, 6))
        found = []
        for row in _strongest(faces, raw[:, 2:4] / scale, scores, self._MIN_SCORE, overlap=0.3):
            ends = np.array([scale_points[row], 2 * hips[row] - scale_points[row]])
            xyxy = boxes.grown(np.concatenate([ends.min(axis=0), ends.max(axis=0)]), 0.1)
            xyxy = boxes.clipped(xyxy, (image.shape[1], image.shape[0]))
            found.append(
                Detection(xyxy, float(scores[row]), Crop.from_landmarks(hips[row], scale_points[row]))
            )
        return found


def _grid(rows: int, columns: int) -> Floats:
    """(cells, 2): x, y of each cell, row by row."""
    return np.indices((rows, columns), dtype=float)[::-1].reshape(2, -1).T


@cache
def _anchors(height: int, width: int) -> tuple[Floats, Floats]:
    """The cell and the stride of each of YOLOX's rows."""
    grids = [_grid(height // stride, width // stride) for stride in _STRIDES]
    return np.concatenate(grids), np.repeat(np.array(_STRIDES, float), list(map(len, grids)))[:, None]


def _shrunk(image: Image, side: int) -> tuple[Image, float]:
    scale = side / max(image.shape[:2])
    height, width = (max(round(length * scale), 1) for length in image.shape[:2])
    if scale < 0.5:  # averaged in two steps, which is far quicker than in one
        image = cv2.resize(image, (2 * width, 2 * height))
    return cv2.resize(image, (width, height)), scale


def _padded(image: Image, shape: Sequence[int], fill: int) -> Image:
    padding = 0, shape[0] - image.shape[0], 0, shape[1] - image.shape[1]
    return cv2.copyMakeBorder(image, *padding, cv2.BORDER_CONSTANT, value=(fill,) * 3)


def _strongest(centres: Floats, sides: Floats, scores: Floats, least: float, overlap: float) -> list[int]:
    rows = np.flatnonzero(scores >= least)
    xywh = np.hstack([centres - sides / 2, sides])[rows]
    return [rows[kept] for kept in cv2.dnn.NMSBoxes(xywh.tolist(), scores[rows].tolist(), least, overlap)]
