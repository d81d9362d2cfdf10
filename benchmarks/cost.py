"""CPU time and memory of `betimes scan`, start-up included, against bare decoding of the same videos."""

import os
import subprocess
import sys

from betimes.video.finding import find_videos
from betimes.video.reader import VideoFile

DECODE = """
import sys, av
for name in sys.argv[1:]:
    for frame in av.open(name).decode(video=0):
        pass
"""


def cost(*arguments: str) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("a run failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main(paths: list[str]) -> None:
    videos, seconds = [video for path in paths for video in find_videos(path)], 0.0
    for name in videos:
        with VideoFile(name) as video:
            seconds += video.duration or 0.0
    decoding, _ = cost("-c", DECODE, *videos)
    scanning, megabytes = cost("-m", "betimes", "scan", "--json", *videos)
    print(f"{seconds:.0f} s of video: {scanning / seconds:.3f} CPU-seconds a second, {megabytes:.0f} MB")
    print(f"{scanning / decoding:.1f} times the CPU time of bare decoding")


if __name__ == "__main__":
    main(sys.argv[1:])
