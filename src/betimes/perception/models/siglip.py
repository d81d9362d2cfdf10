"""SigLIP, a network trained on the web's pictures and captions, says what is at one place of a picture."""

import logging
import math
import threading
import time
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from queue import SimpleQueue

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.errors import BetimesError
from betimes.core.types import Floats, Image, Verdict
from betimes.perception.models import hub
from betimes.perception.models.runtime import Network

log = logging.getLogger(__name__)

PHRASES = Path(__file__).with_name("phrases.npz")
_SIDE, _LOGIT_SCALE = 224, 117.3  # the network's own
_MARGIN = 0.35  # of the box's longer side: the room round a body tells a floor from a bed
_MOST_SQUEEZE = 1.3
_MIDDLE_GREY, _LEAST_GAMMA = 0.42, 0.45
_NOBODY_ODDS = 2.0  # no list of phrases covers every empty place
_RETRY_SECONDS = 600.0


def surroundings_of(xyxy: Floats) -> Floats:
    """Return the part of the picture that the network is shown for a box."""
    length = max(boxes.longer_side(xyxy), 36)
    sides = np.maximum(boxes.extent(xyxy) + 2 * _MARGIN * length, length * (1 + 2 * _MARGIN) / _MOST_SQUEEZE)
    middle = boxes.centre(xyxy)
    return np.r_[middle - sides / 2, middle + sides / 2]


def crop_of(image: Image, xyxy: Floats) -> Image:
    """Return a box and its surroundings as the network's input, brightened if they are dim."""
    part = image[boxes.window(surroundings_of(xyxy), (image.shape[1], len(image)))]
    way = cv2.INTER_AREA if min(part.shape[:2]) > _SIDE else cv2.INTER_CUBIC
    part = cv2.resize(part, (_SIDE, _SIDE), interpolation=way)
    gamma = math.log(_MIDDLE_GREY) / math.log(min(max(float(part.mean()) / 255, 0.02), 0.99))
    levels = 255 * (np.arange(256) / 255) ** min(max(gamma, _LEAST_GAMMA), 1)
    return cv2.LUT(part, levels.astype(np.uint8))


@cache
def _phrases() -> list[Floats]:
    with np.load(PHRASES) as saved:
        return [saved[name].astype(np.float32) for name in Verdict._fields]


def verdict_of(embedding: Floats) -> Verdict:
    """Return a softmax over the groups of phrases, each by its mean, so that a long list gains nothing."""
    odds = np.array([np.exp(_LOGIT_SCALE * (group @ embedding)).mean() for group in _phrases()], float)
    odds[-1] *= _NOBODY_ODDS
    return Verdict(*(odds / odds.sum()).round(4).tolist())


class Appearance:
    """This answers each look at once, in its caller's thread."""

    def __init__(self, weights: Path, threads: int = 1) -> None:
        self._network = Network(weights, threads=threads)

    def embed(self, crop: Image) -> Floats:
        (embedding,) = self._network(crop[..., ::-1] / np.float32(127.5) - 1)
        return embedding / np.linalg.norm(embedding)

    def ask(self, image: Image, xyxy: Floats) -> Future[Verdict | None]:
        answer: Future[Verdict | None] = Future()
        answer.set_result(verdict_of(self.embed(crop_of(image, xyxy))))
        return answer


class LiveAppearance:
    """This fetches, loads and runs the network in a thread of its own, so that no camera waits for it."""

    def __init__(self) -> None:
        self.problem: str | None = None  # why there are no looks
        self._asked: SimpleQueue[tuple[Image, Future[Verdict | None]]] = SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def ask(self, image: Image, xyxy: Floats) -> Future[Verdict | None]:
        """The answer is None if there is no network."""
        answer: Future[Verdict | None] = Future()
        if self.problem:
            answer.set_result(None)
        else:
            self._asked.put((crop_of(image, xyxy), answer))
        return answer

    def _run(self) -> None:
        while True:
            try:
                self._serve()
            except Exception as error:
                cause = (
                    str(error)
                    if isinstance(error, BetimesError)
                    else f"SigLIP failed with {type(error).__name__}"
                )
                if cause != self.problem:
                    log.warning(hub.WITHOUT_IT, cause)
                self.problem = cause
                while not self._asked.empty():
                    self._asked.get()[1].set_result(None)
                time.sleep(_RETRY_SECONDS)

    def _serve(self) -> None:
        if not hub.is_prepared():
            self.problem = self.problem or "SigLIP is being fetched"
        appearance = Appearance(hub.picture_half())
        appearance.embed(np.zeros((_SIDE, _SIDE, 3), np.uint8))
        self.problem = None
        while True:
            crop, answer = self._asked.get()
            verdict = None
            try:
                verdict = verdict_of(appearance.embed(crop))
            finally:
                answer.set_result(verdict)


@cache
def live_appearance() -> LiveAppearance:
    """Return the one that all live cameras of this process share."""
    return LiveAppearance()
