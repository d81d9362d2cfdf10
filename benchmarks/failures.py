"""Inject failures at random around a running service: python -m benchmarks.failures [MINUTES] [SEED]

The fall is the demo's synthetic one, and ntfy and Mosquitto are real. It fails if a fall neither reached the
phone nor fell within a reported trouble, or if memory or descriptors have grown.
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

from betimes.synthetic.demo import write_video
from tests.support.household import FAILURES, Household, wait_for_message
from tests.support.rig import Rig, until


def outcome_of(home: Household, name: str, wait: float) -> str:
    with FAILURES[name][0](home):
        time.sleep(wait)
        fell = time.time()
        home.fall()
        time.sleep(4)
        is_reported = not home.is_well() and bool(home.watcher.get("status")["troubles"])
    try:
        wait_for_message(home, fell, "Fall: hall", 45)
        outcome = "delivered"
    except TimeoutError:
        outcome = "within a reported trouble" if is_reported else f"lost: {name}"
    for incident in home.watcher.get("incidents", status="unanswered"):
        home.watcher.request("POST", f"api/incidents/{incident['id']}/acknowledge")
    home.get_up()
    try:  # or the next fall would be part of this incident
        until(lambda: not home.watcher.get("status")["open"], 40)
    except TimeoutError:
        return f"lost: its incident did not end, after {name}"
    return outcome


def main(rig: Rig, minutes: float = 60, seed: float = 0) -> bool:
    write_video(video := rig.folder / "demo.mp4")
    home, chance = Household(rig, video), random.Random(seed)
    home.start()
    process, end = psutil.Process(home.watcher.process.pid), time.monotonic() + 60 * minutes
    outcomes, samples = Counter[str](), []
    while time.monotonic() < end:
        outcomes[outcome_of(home, chance.choice(list(FAILURES)), chance.uniform(0, 20))] += 1
        samples.append((process.memory_info().rss / 1e6, process.num_fds()))
        time.sleep(chance.uniform(1, 10))
    megabytes, descriptors = np.transpose([np.median(part, axis=0) for part in np.array_split(samples, 6)])
    growth = {"memory": megabytes[-1] / megabytes[1], "descriptors": descriptors[-1] / descriptors[1]}
    by_sixth = {"megabytes": megabytes.round().tolist(), "descriptors": descriptors.tolist()}
    print(json.dumps({"falls": outcomes, "by_sixth": by_sixth, "last_to_second": growth}))
    return not any(name.startswith("lost") for name in outcomes) and max(growth.values()) < 1.15


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as made:
        is_sound = main(made, *map(float, sys.argv[1:]))
    raise SystemExit(not is_sound)
