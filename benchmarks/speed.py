"""Time each interface on a small and a large input: python -m benchmarks.speed DATA WORK

Each row is one run of a new process, start-up included, beside bare decoding of the same videos.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from benchmarks.cost import DECODE
from betimes.datasets.labels import load_labels
from tests.support.rig import free_port

BETIMES = sys.executable, "-m", "betimes"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ANALYSE = """
import betimes, sys
result = betimes.analyse(sys.argv[1])
result.tracks, result.cues, result.memberships
"""
PUSH = """
import av, betimes, sys
for name in sys.argv[1:]:
    stream = betimes.Stream()
    for frame in av.open(name).decode(video=0):
        stream.push(frame.to_ndarray(format="bgr24"), frame.time).alerts
"""


def timed(run: Callable[[], object]) -> tuple[float, float]:
    """Return wall and CPU seconds, with those of its workers."""
    began, before = time.monotonic(), os.times()
    run()
    return time.monotonic() - began, sum(os.times()[2:4]) - sum(before[2:4])


def browse(work: Path) -> None:
    """Start the console, and fetch its page, its report, and every incident with its snapshot and clip."""
    port, token = free_port(), (work / "site-store/token").read_text().strip()
    command = *BETIMES, "console", work / "site.toml", "--port", str(port)
    with subprocess.Popen(command, **QUIET) as console, requests.Session() as browser:
        browser.headers["authorization"] = f"Bearer {token}"
        browser.mount("http://", HTTPAdapter(max_retries=Retry(100, backoff_factor=0.05, backoff_max=0.1)))
        try:
            incidents = browser.get(f"http://127.0.0.1:{port}/api/incidents").json()
            parts = (
                f"api/incidents/{each['id']}{part}"
                for each in incidents
                for part in ("", "/snapshot", "/clip")
            )
            for path in ("", "api/status", "api/report", *parts):
                browser.get(f"http://127.0.0.1:{port}/{path}").raise_for_status()
        finally:
            console.terminate()


def commands(videos: list[Path], folder: Path, work: Path) -> dict[str, tuple]:
    return {
        "decoding": (sys.executable, "-c", DECODE, *videos),
        "scan --threads 1": (*BETIMES, "scan", folder, "--threads", 1),
        "scan": (*BETIMES, "scan", folder),
        "analyse": (sys.executable, "-c", ANALYSE, folder),
        "Stream.push": (sys.executable, "-c", PUSH, *videos),
        "index": (*BETIMES, "index", folder, "-o", work / "index"),
        "search": (*BETIMES, "search", work / "index"),
        "evaluate --fresh": (*BETIMES, "evaluate", folder, "--fresh"),
        "evaluate": (*BETIMES, "evaluate", folder),
        "watch": (*BETIMES, "watch", work / "site.toml", "--port", free_port()),
        "train": (
            *BETIMES,
            "train",
            folder,
            "--relabel",
            "fall=slump",
            "-o",
            work / "model.json",
            "--no-score",
        ),
    }


def measure(name: str, clips: list, work: Path) -> None:
    shutil.rmtree(work := work / "speed", ignore_errors=True)
    for clip in clips:
        (folder := work / "clips" / ("fall" if clip.events else "none")).mkdir(parents=True, exist_ok=True)
        shutil.copy(clip.path, folder)
    videos, decoding = sorted(work.rglob("*.mp4")), None
    cameras = (f"[[cameras]]\nname = 'c{at}'\nsource = '{video}'\n" for at, video in enumerate(videos))
    (work / "site.toml").write_text("".join(cameras))  # they all play at once, in real time
    runs = {
        interface: partial(subprocess.run, list(map(str, command)), check=True, **QUIET)
        for interface, command in commands(videos, work / "clips", work).items()
    }
    for interface, run in (runs | {"console": partial(browse, work)}).items():
        wall, cpu = timed(run)
        decoding = decoding or cpu
        row = {"wall": round(wall, 1), "cpu": round(cpu, 1), "cpu_to_decoding": round(cpu / decoding, 1)}
        print(json.dumps({"input": name, "interface": interface} | row), flush=True)


if __name__ == "__main__":
    data, scratch = map(Path, sys.argv[1:])
    large = load_labels(data / "falls-two-people")
    small = [next(clip for clip in large if bool(clip.events) == has_fall) for has_fall in (True, False)]
    measure("small", small, scratch)
    measure("large", large, scratch)
