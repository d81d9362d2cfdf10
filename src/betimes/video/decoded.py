"""A decoded frame is turned into upright colour only if someone asks."""

import threading

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from betimes.core.types import Image, luma_of, sampled

_LUMA_FIRST = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"})


class _Converter(threading.local):
    """Setting one up costs several times what a conversion does."""

    def __init__(self) -> None:
        self.reformat = VideoReformatter().reformat


_converter = _Converter()


class Decoded:
    """This wraps one frame of the decoder."""

    def __init__(self, frame: av.VideoFrame, pixel_shape: "av.AVRational | None") -> None:
        self._frame, self._turns = frame, round(frame.rotation / 90)
        self._width = frame.width
        if pixel_shape:
            self._width = round(frame.width * pixel_shape.numerator / pixel_shape.denominator)
        self.size = (frame.height, self._width) if self._turns % 2 else (self._width, frame.height)

    def image(self) -> Image:
        frame = self._frame
        image: Image = _converter.reformat(frame, self._width, frame.height, "bgr24", threads=1).to_ndarray()
        if frame.interlaced_frame:  # its two fields are of different moments, which combs whatever moves
            image = cv2.resize(image[::2], (self._width, frame.height))
        return np.ascontiguousarray(np.rot90(image, self._turns))

    def thumbnail(self) -> Image:
        frame, plane = self._frame, self._frame.planes[0]
        is_as_shown = self._width == frame.width and not frame.interlaced_frame
        if not is_as_shown or frame.format.name not in _LUMA_FIRST or plane.line_size < 0:
            return luma_of(self.image())
        rows = np.frombuffer(plane, np.uint8, plane.buffer_size).reshape(plane.height, -1)[:, : plane.width]
        return sampled(np.rot90(rows, self._turns) if self._turns else rows)
