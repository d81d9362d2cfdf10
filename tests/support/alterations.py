"""Copies of a video as other cameras would have made it. They are synthetic: grey is not real infrared."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from betimes.core.types import Frame, Image
from betimes.video.reader import VideoFile

Frames = Iterable[Frame]


class Alteration(NamedTuple):
    change: Callable[[Frames], Frames] = iter
    quality: int = 16  # x264's CRF
    rotation: int = 0


def each(change: Callable[[Image], Image]) -> Callable[[Frames], Frames]:
    return lambda frames: (Frame(frame.time, change(frame.image)) for frame in frames)


def at_rate(rate: float) -> Callable[[Frames], Frames]:
    """Frames are dropped or repeated, as a recorder does, and stamped evenly."""

    def resample(frames: Frames) -> Iterator[Frame]:
        count, last = 0, None
        for frame in frames:
            while last and count / rate < (last.time + frame.time) / 2:
                yield Frame(count / rate, last.image)
                count += 1
            last = frame

    return resample


def _dropped(frames: Frames) -> Frames:
    random = np.random.default_rng(0)
    return (frame for frame in frames if not frame.time or random.random() >= 0.3)


def _at_night(frames: Frames) -> Iterator[Frame]:
    """35% of the light, and noise with a deviation of 5 levels."""
    random = np.random.default_rng(0)
    for frame in frames:
        grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        dim = 0.35 * grey + 5 * random.standard_normal(grey.shape, np.float32)
        yield Frame(frame.time, cv2.cvtColor(dim.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR))


def _bordered(image: Image) -> Image:
    down, across = (2 * (side // 12) for side in image.shape[:2])
    return cv2.copyMakeBorder(image, down, down, across, across, cv2.BORDER_CONSTANT)


def _lower_third_hidden(image: Image) -> Image:
    hidden = image.copy()
    hidden[2 * len(image) // 3 :] = (70, 90, 120)
    return hidden


ALTERATIONS = {
    "30 fps": Alteration(at_rate(30)),
    "15 fps": Alteration(at_rate(15)),
    "10 fps": Alteration(at_rate(10)),
    "30% dropped": Alteration(_dropped),
    "mirrored": Alteration(each(lambda image: cv2.flip(image, 1))),
    "rotation metadata": Alteration(
        each(lambda image: cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)), rotation=90
    ),
    "grey, dim, noisy": Alteration(_at_night),
    "compressed": Alteration(quality=38),
    "1080p": Alteration(
        each(lambda image: cv2.resize(image, (2 * (540 * image.shape[1] // len(image)), 1080))), 23
    ),
    "black borders": Alteration(each(_bordered)),
    "5 fps": Alteration(at_rate(5)),
    "lower third hidden": Alteration(each(_lower_third_hidden)),
}


def write(frames: Frames, file: Path, alteration: Alteration) -> Path:
    with av.open(str(file), "w") as container:
        preset = "veryfast" if alteration.quality > 30 else "ultrafast"
        stream = container.add_stream("libx264", options={"preset": preset, "crf": str(alteration.quality)})
        stream.codec_context.time_base, stream.codec_context.thread_count = Fraction(1, 90_000), 1
        stream.set_display_rotation(alteration.rotation)
        for number, frame in enumerate(alteration.change(frames)):
            if not number:
                stream.height, stream.width = frame.image.shape[:2]
            picture = av.VideoFrame.from_ndarray(frame.image, format="bgr24")
            picture.pts, picture.time_base = round(frame.time * 90_000), Fraction(1, 90_000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return file


def altered_copy(video: Path, file: Path, alteration: Alteration, seconds: float) -> Path:
    with VideoFile(video) as frames:
        return write((frame for frame in frames if frame.time <= seconds), file, alteration)
