"""Betimes, stock MediaPipe Pose and bare decoding on the same clips.

python -m benchmarks.cost DATA WORK [SCENE...]

It prints CPU time and its ratios, peak memory, and Betimes's time by stage. MediaPipe is installed in WORK.
"""

import json
import os
import subprocess
import sys
import venv
from itertools import cycle, islice
from pathlib import Path

import cv2

from betimes.core.types import Frame
from betimes.video.finding import find_videos
from betimes.video.reader import VideoFile
from betimes.video.writer import ClipWriter
from tests.support.rig import images_of

DECODE = """
import sys, av
for name in sys.argv[1:]:
    for frame in av.open(name).decode(video=0):
        pass
"""
STOCK_POSE = """
import sys, cv2, mediapipe
for name in sys.argv[1:]:
    video = cv2.VideoCapture(name)
    with mediapipe.solutions.pose.Pose() as pose:
        while (read := video.read())[0]:
            pose.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
"""


def cost(*command: str | Path) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"a run failed: {command[:3]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def stock_python(work: Path) -> Path:
    python = work / "mediapipe/bin/python"
    if not (work / "mediapipe/ready").exists():
        venv.create(work / "mediapipe", with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "mediapipe==0.10.21"], check=True)
        (work / "mediapipe/ready").touch()
    return python


def staged(file: Path, images: list, size: tuple[int, int], seconds: float) -> list[str]:
    """Real frames, resized, and played forwards and backwards at 25 a second."""
    if not file.exists():
        with ClipWriter(file) as writer:
            for number, image in enumerate(islice(cycle(images + images[::-1]), round(25 * seconds))):
                writer.write(Frame(number / 25, cv2.resize(image, size)))
    return [str(file)]


def empty_room(data: Path) -> list:
    with VideoFile(data / "street/one-by-one.mp4") as video:
        return [frame.image for frame in islice(video, 10)]


def lying_still(data: Path) -> list:
    """Return a real fall, and then its last frames over and over."""
    images = images_of(data / "falls/le2i/coffee-02.mp4")
    return images + (images[:-5:-1] + images[-4:]) * 900


SCENES = {
    "empty": lambda data, work: staged(work / "empty.mp4", empty_room(data), (640, 360), 300),
    "one-person": lambda data, work: find_videos(str(data / "falls/le2i")),
    "home-life": lambda data, work: find_videos(str(data / "home-life")),
    "lying-still": lambda data, work: [str(data / "falls/upfall/a11-t1-cam1.mp4")],
    "staged-still": lambda data, work: staged(work / "still.mp4", lying_still(data), (640, 480), 300),
    "crowd": lambda data, work: [str(data / "street/pets09.mp4")],
    "1080p": lambda data, work: staged(
        work / "1080p.mp4", images_of(data / "falls/le2i/coffee-02.mp4"), (1920, 1080), 48
    ),
}


def measure(scene: str, data: Path, work: Path) -> dict[str, object]:
    videos, seconds = SCENES[scene](data, work), 0.0
    for name in videos:
        with VideoFile(name) as video:
            seconds += video.duration or 0.0
    commands = {
        "decoding": [sys.executable, "-c", DECODE],
        "betimes": [sys.executable, "-m", "betimes", "scan", "--json", "--threads", "1"],
        "mediapipe": [stock_python(work), "-c", STOCK_POSE],
    }
    moment = staged(work / "moment.mp4", empty_room(data), (640, 360), 0.2)
    start_up = {name: min(cost(*command, *moment)[0] for _ in range(3)) for name, command in commands.items()}
    cpu, megabytes = {}, {}
    for name, command in commands.items():
        cpu[name], megabytes[name] = cost(*command, *videos)
    running = {name: cpu[name] - start_up[name] for name in cpu}
    stages = subprocess.check_output([sys.executable, Path(__file__).with_name("stages.py"), *videos])
    return {
        "scene": scene,
        "seconds": round(seconds),
        "to_mediapipe": round(cpu["betimes"] / cpu["mediapipe"], 3),
        "to_decoding_without_start_up": round(running["betimes"] / running["decoding"], 2),
        "cpu_a_second_without_start_up": {name: round(value / seconds, 4) for name, value in running.items()},
        "start_up": {name: round(value, 2) for name, value in start_up.items()},
        "megabytes": {name: round(value) for name, value in megabytes.items()},
        "shares": json.loads(stages),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for each in sys.argv[3:] or SCENES:
        print(json.dumps(measure(each, Path(sys.argv[1]), folder)), flush=True)
    asking = min(cost(sys.executable, "-m", "betimes", "--help")[0] for _ in range(5))
    print(json.dumps({"help_seconds": round(asking, 2)}))
