"""Remember where the beds and sofas are. A sleeper, or the dark, may hide one for hours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats
from betimes.perception.models.yolox import Detection

CLASSES = ("bed", "couch")
_FAIR, _SURE = 0.3, 0.5  # someone lying on the floor is often taken for a bed, with a fair score
_LEAST_SIGHTINGS, _MOST_PIECES = 2, 12
_MEMORY_SECONDS = 86_400.0


@dataclass
class _Piece:
    xyxy: Floats
    seen_at: float
    hits: int = 0


class Furniture:
    """This keeps the boxes of beds and sofas."""

    def __init__(self) -> None:
        self._pieces: list[_Piece] = []
        self.boxes: Floats = np.empty((0, 4), np.float32)

    def note(self, time: float, seen: Sequence[Detection], people: Sequence[Floats]) -> None:
        for found in seen:
            overlap = max((boxes.iou(found.xyxy, person) for person in people), default=0.0)
            if found.score < (_SURE if overlap > 0.2 else _FAIR) or overlap > 0.7:
                continue
            piece = next((piece for piece in self._pieces if boxes.iou(piece.xyxy, found.xyxy) > 0.6), None)
            if not piece:
                self._pieces.append(piece := _Piece(found.xyxy, time))
            piece.xyxy, piece.seen_at = piece.xyxy + (found.xyxy - piece.xyxy) / 8, time
            piece.hits += 1
        remembered = (piece for piece in self._pieces if time - piece.seen_at < _MEMORY_SECONDS)
        self._pieces = sorted(remembered, key=lambda piece: -piece.hits)[:_MOST_PIECES]
        known = [piece.xyxy for piece in self._pieces if piece.hits >= _LEAST_SIGHTINGS]
        self.boxes = np.array(known, np.float32).reshape(-1, 4)
