"""Write frames as an MP4 that browsers play."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from betimes.core.types import Frame

_TICKS_PER_SECOND = 90_000


class ClipWriter:
    """The writer makes H.264 with the frames' own timestamps, at the size of the first frame."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        """With `threads` at 0, the encoder chooses."""
        self._container = av.open(str(path.resolve()), "w", format="mp4", options={"movflags": "faststart"})
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast", "crf": "23"})
        self._stream.codec_context.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._stream.codec_context.thread_count = threads
        self._last_tick = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # After a failed write, as on a full disk, FFmpeg crashes on the next one.
        if self._last_tick >= 0 and not isinstance(error, av.FFmpegError):
            self._container.mux(self._stream.encode())
        self._container.close()

    def write(self, frame: Frame) -> None:
        if self._last_tick < 0:
            height, width = frame.image.shape[:2]
            # Browsers need 4:2:0 colour, which needs even sides.
            encoder = self._stream.codec_context
            encoder.width, encoder.height = width + width % 2, height + height % 2
            encoder.pix_fmt = "yuv420p"
        picture = av.VideoFrame.from_ndarray(frame.image, format="bgr24")
        picture.pts = self._last_tick = max(round(frame.time * _TICKS_PER_SECOND), self._last_tick + 1)
        picture.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._container.mux(self._stream.encode(picture))
