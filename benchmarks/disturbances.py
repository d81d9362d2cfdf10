"""Things that are no fall, and two that are, staged from real clips. Tests use them too.

python -m benchmarks.disturbances LABELS [EVERY_NTH_FALL] [NAME...]
"""

import json
import math
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from betimes.config.loading import parse_site
from betimes.core.types import Alert, Frame, Image
from betimes.datasets.labels import Clip, load_labels
from betimes.datasets.observed import observations_of
from betimes.perception.factory import Perception
from betimes.pipeline.camera import replay
from betimes.pipeline.plan import SiteSettings, build_plan
from betimes.video.reader import VideoFile

FLOOR_SECONDS = 5
_LEAD_SECONDS = 3.0


class Parts(NamedTuple):
    before: list[Image]
    fall: list[Image]
    after: list[Image]
    rate: float

    @classmethod
    def of(cls, clip: Clip) -> "Parts":
        start, end = clip.events[0].span
        with VideoFile(clip.path) as video:
            frames = [frame for frame in video if start - _LEAD_SECONDS - 0.5 <= frame.time <= end + 2]
        spans = (-1, start - 0.5), (start - 0.5, end + 0.5), (end + 0.5, math.inf)
        before, fall, after = ([f.image for f in frames if low < f.time <= high] for low, high in spans)
        return cls(before or fall[:1], fall, after or fall[-1:], video.rate)

    def held(self, image: Image, seconds: float) -> Iterator[Image]:
        return repeat(image, round(seconds * self.rate))


def backwards(parts: Parts) -> Iterator[Image]:
    return reversed([*parts.before[-10:], *parts.fall, *parts.after])


def light(parts: Parts) -> Iterator[Image]:
    """Switched on while they are up, off, and on again when they are down."""
    dark = [(image * 0.04).astype(np.uint8) for image in (parts.before[0], parts.after[-1])]
    return chain(
        parts.held(dark[0], 1), parts.before, parts.held(dark[1], 0.7), parts.held(parts.after[-1], 3)
    )


def knock(parts: Parts) -> Iterator[Image]:
    """The camera tips up, so that everything in the picture drops, and it rings for a moment."""
    yield from parts.before
    height, width = parts.before[-1].shape[:2]
    for number, image in enumerate(parts.held(parts.before[-1], 3), 1):
        swing = 1 - math.exp(-5 * number / parts.rate) * math.cos(14 * number / parts.rate)
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), 8 * swing, 1)
        turn[1, 2] += 0.22 * height * swing
        yield cv2.warpAffine(image, turn, (width, height), borderMode=cv2.BORDER_REFLECT)


def cut(parts: Parts) -> Iterator[Image]:
    """From standing to lying in the same room, which is the hardest cut."""
    return chain(parts.before, parts.held(parts.after[-1], 3))


def already_down(parts: Parts) -> Iterator[Image]:
    return parts.held(parts.after[-1], 30)


def gap(parts: Parts) -> Iterator[Image | None]:
    """The camera stalls for the whole of the fall."""
    return chain(
        parts.held(parts.before[0], 3),
        parts.before,
        repeat(None, len(parts.fall)),
        parts.after,
        parts.held(parts.after[-1], 7),
    )


STAGINGS: dict[str, Callable[[Parts], Iterator[Image | None]]] = {
    staging.__name__: staging for staging in (backwards, light, knock, cut, already_down, gap)
}


def alerts_for(name: str, clip: Clip) -> list[Alert]:
    parts = Parts.of(clip)
    images = enumerate(STAGINGS[name](parts))
    frames = (Frame(number / parts.rate, image) for number, image in images if image is not None)
    if name == "already_down":
        frames = (frame for number, frame in enumerate(frames) if number % round(parts.rate / 3) == 0)
    site, _ = parse_site(f"behaviours.fall.floor_seconds = {FLOOR_SECONDS}" * (name == "already_down"))
    steps = replay(clip.name, observations_of(frames, Perception.find()), build_plan(SiteSettings(site)))
    return [alert for step in steps for alert in step.alerts]


if __name__ == "__main__":
    labels, *rest = sys.argv[1:]
    clips = [clip for clip in load_labels(Path(labels)) if clip.events][:: int(rest[0]) if rest else 1]
    with ProcessPoolExecutor() as pool:
        for staged in rest[1:] or STAGINGS:
            results = list(zip(clips, pool.map(partial(alerts_for, staged), clips), strict=True))
            raised = {
                stage: [clip.path.stem for clip, alerts in results if any(a.stage == stage for a in alerts)]
                for stage in ("early", "confirmed")
            }
            print(json.dumps({"staging": staged, "clips": len(clips), **raised}), flush=True)
