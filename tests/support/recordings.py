"""Recordings as a recorder leaves them: cut into segments, and named by the clock."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import groupby

import av

START = datetime(2026, 3, 1, 22, 9, 55, tzinfo=UTC)
FRIGATE = "%Y-%m-%d/%H/hall/%M.%S.mp4"


def cut_up(video, folder, seconds=10, pattern=FRIGATE, start=START):
    """Encode it without loss, so that the segments hold the very frames of the whole. Return their paths."""
    files = []
    with av.open(str(video)) as source:
        rate = source.streams.video[0].guessed_rate
        numbered = enumerate(source.decode(video=0))
        for part, frames in groupby(numbered, lambda each: int(each[0] / rate // seconds)):
            files.append(folder / f"{start + timedelta(seconds=part * seconds):{pattern}}")
            files[-1].parent.mkdir(parents=True, exist_ok=True)
            with av.open(str(files[-1]), "w") as target:
                stream = target.add_stream(
                    "libx264", rate, options={"qp": "0", "preset": "ultrafast", "g": "25"}
                )
                for number, (_, frame) in enumerate(frames):
                    if not number:
                        encoder = stream.codec_context
                        encoder.width, encoder.height, encoder.pix_fmt = (
                            frame.width,
                            frame.height,
                            frame.format.name,
                        )
                        encoder.colorspace, encoder.color_range = frame.colorspace, frame.color_range
                    frame.pts, frame.time_base, frame.pict_type = number, 1 / Fraction(rate), 0
                    target.mux(stream.encode(frame))
                target.mux(stream.encode())
    return files
