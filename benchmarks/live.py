"""Measure `betimes watch` over RTSP: python -m benchmarks.live latency|memory FALL_VIDEO [MINUTES]

The video should start with someone upright and end with them on the floor. Played backwards, they get up.
"""

import json
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil

from tests.support.rig import Rig, Scene, images_of


class Bench:
    def __init__(self, rig: Rig, video: Path, cameras: int) -> None:
        self.fall = images_of(video)
        server, broker = rig.mediamtx(), rig.mosquitto()
        self.scenes, self.subscriber = [Scene(self.fall[0]) for _ in range(cameras)], rig.subscriber(broker)
        settings = f'[[outputs]]\ntype = "mqtt"\nurl = "mqtt://127.0.0.1:{broker.port}"\n'
        for number, scene in enumerate(self.scenes):
            rig.publish(server, f"c{number}", scene)
            settings += (
                f'[[cameras]]\nname = "c{number}"\nsource = "rtsp://127.0.0.1:{server.port}/c{number}"\n'
            )
        self.watcher = rig.watch(rig.settings(settings))
        self.watcher.wait_until_watching()
        self.process = psutil.Process(self.watcher.process.pid)

    def keep_falling(self, scenes: list[Scene], seconds: float, rest: float = 0.0) -> None:
        end, resting = time.monotonic() + seconds, [self.fall[0]] * round(25 * rest)
        while time.monotonic() < end:
            for scene in (scene for scene in scenes if scene.is_still):
                scene.play([*self.fall, *self.fall[::-1], *resting])
            time.sleep(0.2)


def latency(rig: Rig, video: Path, minutes: float = 4) -> dict[str, object]:
    """From the deciding frame's arrival to the subscriber, for every alert of two busy cameras."""
    bench = Bench(rig, video, 2)
    bench.keep_falling(bench.scenes, 60 * minutes)
    events = [event for stage in ("early", "confirmed", "ended") for event in bench.subscriber.events(stage)]
    delays = [event.at - datetime.fromisoformat(event.json["utc"]).timestamp() for event in events]
    median, p95, most = np.quantile(delays, [0.5, 0.95, 1]).round(3).tolist()
    return {"alerts": len(delays), "median": median, "p95": p95, "most": most, "p95_to_target": p95 / 0.25}


def memory(rig: Rig, video: Path, minutes: float = 30) -> dict[str, object]:
    """Four cameras: on three, someone keeps falling and getting up; on one, they fall and lie still."""
    bench, megabytes = Bench(rig, video, 4), []
    bench.scenes[0].play(bench.fall)
    for _ in range(round(minutes * 6)):
        bench.keep_falling(bench.scenes[1:], 10, rest=90)
        megabytes.append(bench.process.memory_info().rss / 1e6)
    sixths = [round(float(np.median(part))) for part in np.array_split(megabytes, 6)]
    still = [alert["stage"] for alert in bench.watcher.alerts() if alert["source"] == "c0"]
    return {
        "megabytes_by_sixth": sixths,
        "last_to_second": round(sixths[-1] / sixths[1], 3),
        "falls_confirmed": len(bench.subscriber.events("confirmed")),
        "alerts_of_the_one_lying_still": still,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        measure = {"latency": latency, "memory": memory}[sys.argv[1]]
        print(json.dumps(measure(rig, Path(sys.argv[2]), *map(float, sys.argv[3:]))))
