"""A video against one ten times as long: python -m benchmarks.length VIDEO"""

import json
import os
import sys
import tempfile
from pathlib import Path

from betimes.core.types import Frame
from betimes.video.reader import VideoFile
from betimes.video.writer import ClipWriter


def cost_of_scanning(video: Path, repeats: int, file: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes, with the video played forwards and backwards in turn."""
    with VideoFile(video) as frames, ClipWriter(file) as writer:
        images = [frame.image for frame in frames]
        for number, image in enumerate(
            ((images + images[::-1]) * (repeats + 1))[: max(repeats * len(images), 2)]
        ):
            writer.write(Frame(number / frames.rate, image))
    del images
    arguments = [sys.executable, "-m", "betimes", "scan", str(file), "--json"]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    usage = os.wait4(os.posix_spawn(sys.executable, arguments, os.environ, file_actions=quiet), 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start, short, long = (
            cost_of_scanning(Path(sys.argv[1]), n, Path(folder) / "a.mp4") for n in (0, 2, 20)
        )
    time_ratio = (long[0] - start[0]) / (short[0] - start[0])
    print(
        json.dumps(
            {"time_ratio_after_start_up": round(time_ratio, 2), "memory_ratio": round(long[1] / short[1], 3)}
        )
    )
