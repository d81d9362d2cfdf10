"""Time the console's API over a large synthetic store: python -m benchmarks.store [INCIDENTS]

It fails if a filter takes over three times as long as the plain list, or if an export takes much memory.
"""

import json
import random
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median
from typing import get_args

import psutil

from betimes.core.types import Alert
from betimes.service.storage.records import Incident, Status
from betimes.service.storage.store import Store
from betimes.synthetic.demo import write_video
from tests.support.rig import Rig, Scene, Watcher, images_of, until

DAYS = 300


def fill(folder: Path, count: int) -> None:
    """The mix is uneven, since a filter costs most when few incidents match it."""
    store, chance, now = Store(folder), random.Random(0), time.time()
    store.flush, flush = lambda only_if_due=False: None, store.flush  # one transaction for many
    for number in range(count):
        source, kind = chance.choice([("yard", "trespass")] * 9 + [("hall", "fall"), ("yard", "assault")])
        stages = (
            ["early", "ended"]
            if kind == "assault" or chance.random() < 0.3
            else ["early", "confirmed", "ended"]
        )
        at = now - DAYS * 86_400 * (1 - number / count)
        alerts = [
            Alert(f"{number:012x}", source, kind, stage, 1.0, (1,), 0.9, "a reason", utc=at)
            for stage in stages
        ]
        marks = {
            "is_held": number % 9999 == 0,
            "is_false_alarm": number % 999 == 0,
            "acknowledged_at": at + 9,
        }
        curve = [(step / 16, 0.123, 0.456) for step in range(150)] if len(stages) == 3 else []
        fixed = {"thresholds": (0.5, 0.5), "has_pixels": True, "is_settled": True}
        store.save(Incident(alerts=alerts, began_at=at, stored_at=at, curve=curve, **fixed, **marks))
        if number % 1000 == 0:
            flush()
    flush()


def seconds_of(watcher: Watcher, **filters: object) -> float:
    return median(
        watcher.request("GET", "api/incidents", params=filters).elapsed.total_seconds() for _ in range(7)
    )


def clip_delay(watcher: Watcher, scene: Scene, fall: list) -> float:
    """Return the seconds from a fall's alert until its clip is stored."""
    before = len(watcher.alerts("confirmed"))
    scene.play(fall)
    (alert,), began = until(lambda: watcher.alerts("confirmed")[before:]), time.monotonic()
    until(lambda: watcher.get(f"incidents/{alert['id']}")["has_clip"], 600)
    delay = time.monotonic() - began
    scene.play(fall[::-1] + fall[:1] * 40)
    until(lambda: scene.is_still)
    return delay


def main(rig: Rig, count: int = 100_000) -> bool:
    fill(rig.folder / "site-store", count)
    write_video(video := rig.folder / "demo.mp4")
    fall = images_of(video)[150::2]
    scene = Scene(fall[0], 12.5)
    camera = f'cameras = [{{ name = "hall", source = "http://{rig.receiver(scene).host}/" }}]'
    watcher = rig.watch(rig.settings(f"{camera}\nstore.keep_days = {2 * DAYS}"))
    watcher.wait_until_watching()
    plain = median(seconds_of(watcher) for _ in range(5))
    choices = product(
        get_args(Status), (None, "hall", "yard", "none"), (None, "fall", "trespass", "assault", "none")
    )
    slowest, which = max(
        (seconds_of(watcher, status=a, source=b, kind=c), f"{a} {b} {c}") for a, b, c in choices
    )

    process, began = psutil.Process(watcher.process.pid), time.monotonic()
    before = most = process.memory_info().rss
    parts = watcher.request("GET", "api/export?status=all", stream=True).iter_content(1 << 16)
    size, first = len(next(parts)), time.monotonic() - began
    for part in parts:
        size, most = size + len(part), max(most, process.memory_info().rss)
    whole, calm = time.monotonic() - began, clip_delay(watcher, scene, fall)

    watcher.stop()
    watcher = rig.watch(rig.settings(camera))  # nine in ten are now past their age
    watcher.wait_until_watching()
    busy = clip_delay(watcher, scene, fall)
    is_expiring = bool(watcher.get("incidents", before=time.time() - 31 * 86_400, limit=9, status="all")[8:])
    figures = {
        "plain_list_seconds": plain,
        "slowest_filter_to_plain": slowest / plain,
        "export_first_byte_to_whole": first / whole,
        "export_megabytes": size / 1e6,
        "export_memory_growth": most / before,
        "clip_delay_under_retention_to_calm": busy / calm,
    }
    print(
        json.dumps(
            {name: round(value, 3) for name, value in figures.items()}
            | {"slowest": which, "was_expiring": is_expiring}
        )
    )
    return slowest < 3 * plain and most < 1.1 * before and busy < 1.3 * calm


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as made:
        is_sound = main(made, *map(int, sys.argv[1:]))
    raise SystemExit(not is_sound)
