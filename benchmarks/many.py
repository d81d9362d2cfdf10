"""Many RTSP cameras on few cores: python -m benchmarks.many DATA CAMERAS BUSY CORES [SECONDS]

Each is 640 x 360 at 15 frames a second. On the busy ones, different Le2i falls play forwards and backwards,
and the rest show an empty room. They are encoded beforehand, so that sending them takes little of the cores.
"""

import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from datetime import datetime
from itertools import chain, count, cycle, islice, repeat
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

import betimes
from benchmarks.cost import empty_room
from betimes.datasets.labels import load_labels
from tests.support.rig import Rig, images_of

RATE, SIZE = 15, (640, 360)
LEAD_IN = 14  # seconds for which a clip's first frame is held, while the service starts
LONGEST_WAIT = 20  # seconds from the start of a fall until its message, beyond which it counts as lost


def stage(images: list, file: Path) -> float:
    """Write a clip and its lead-in, and return the clip's length."""
    encode(images[:1] * LEAD_IN * RATE, file.with_suffix(".lead.mp4"))
    encode(images, file)
    return len(images) / RATE


def encode(images: list, file: Path) -> None:
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", RATE, options={"preset": "veryfast", "bf": "0", "g": "30"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for image in images:
            width = round(image.shape[1] * SIZE[1] / image.shape[0])
            left, right = (SIZE[0] - width) // 2, (SIZE[0] - width + 1) // 2
            whole = cv2.copyMakeBorder(
                cv2.resize(image, (width, SIZE[1])), 0, 0, left, right, cv2.BORDER_CONSTANT
            )
            container.mux(stream.encode(av.VideoFrame.from_ndarray(whole, format="bgr24")))
        container.mux(stream.encode())


def send(file: Path, url: str, began: float, stopped: threading.Event) -> None:
    with av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as out:
        stream, numbers = None, count()
        for part in chain([file.with_suffix(".lead.mp4")], repeat(file)):
            with av.open(str(part)) as clip:
                stream = stream or out.add_stream_from_template(clip.streams.video[0])
                for packet in (packet for packet in clip.demux(video=0) if packet.size):
                    seconds = next(numbers) / RATE
                    if stopped.wait(max(began + seconds - time.time(), 0)):
                        return
                    packet.pts = packet.dts = round(seconds / packet.time_base)
                    packet.stream = stream
                    out.mux(packet)


def falls_in(file: Path, seconds: float) -> list[float]:
    """Return when an unhurried run confirms a fall, as the file plays over and over."""
    played = chain(images_of(file.with_suffix(".lead.mp4")), cycle(images_of(file)))
    stream, images = betimes.Stream(detect=["fall"]), islice(played, round(seconds * RATE))
    alerts = (alert for at, image in enumerate(images) for alert in stream.push(image, at / RATE).alerts)
    return [alert.time for alert in alerts if alert.stage == "confirmed"]


def main(rig: Rig, data: Path, cameras: int, busy: int, cores: int, seconds: float = 60) -> dict[str, object]:
    clips = [clip for clip in load_labels(data / "falls") if clip.group == "le2i" and clip.events][1::2]
    files, falls = [rig.folder / "empty.mp4"] * cameras, {}
    stage((empty_room(data) + empty_room(data)[::-1]) * 3, files[0])
    for number, clip in enumerate(clips[:busy]):
        images = images_of(clip.path)
        images = [images[int(at)] for at in np.arange(0, len(images), 25 / RATE)]
        files[number] = rig.folder / f"{number}.mp4"
        there_and_back = images + images[-1:] * 2 * RATE + images[::-1]
        falls[f"c{number}"] = stage(there_and_back, files[number]), LEAD_IN + clip.events[0].span[0]
    server, broker = rig.mediamtx(), rig.mosquitto()
    subscriber, stopped, began = rig.subscriber(broker), threading.Event(), time.time()
    settings = f'[[outputs]]\ntype = "mqtt"\nurl = "mqtt://127.0.0.1:{broker.port}"\n'
    for number, file in enumerate(files):
        url = f"rtsp://127.0.0.1:{server.port}/c{number}"
        sender = threading.Thread(target=send, args=(file, url, began, stopped))
        sender.start()
        rig.callback(sender.join)
        settings += f'[[cameras]]\nname = "c{number}"\nsource = "{url}"\n'
    rig.callback(stopped.set)
    every_core = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(every_core)[:cores])  # the service inherits it
    watcher = rig.watch(rig.settings("health.patience = 10\n" + settings))
    os.sched_setaffinity(0, every_core)
    watcher.wait_until_watching()
    time.sleep(max(began + LEAD_IN - time.time(), 0))

    service, start, before = psutil.Process(watcher.process.pid), time.time(), watcher.samples()
    processes = [service, *service.children()]

    def cpu_seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    at_start = cpu_seconds()
    sizes = [
        time.sleep(1) or sum(each.memory_full_info().pss for each in processes) for _ in range(round(seconds))
    ]
    counts, end = watcher.samples() - before, time.time()
    used, megabytes = (cpu_seconds() - at_start) / (end - start), max(sizes) / 1e6
    troubles = Counter(each["problem"].partition(":")[0] for each in watcher.get("status")["troubles"])
    time.sleep(LONGEST_WAIT - 6)  # for the last falls
    events = [e for stage in ("early", "confirmed") for e in subscriber.events(stage) if e.at > start]
    late = [event.at - datetime.fromisoformat(event.json["utc"]).timestamp() for event in events]
    confirmed = [
        (e.json["source"], datetime.fromisoformat(e.json["utc"]).timestamp(), e.at)
        for e in subscriber.events("confirmed")
        if e.json["kind"] == "fall"
    ]
    played = [
        (name, moment)
        for name, (length, onset) in falls.items()
        for moment in np.arange(began + onset, end - 6, length)
        if moment > start
    ]
    live = {
        (name, t)
        for name, t in played
        if any(n == name and 0 < seen - t < 12 and told - t < LONGEST_WAIT for n, seen, told in confirmed)
    }
    watcher.stop()
    stopped.set()
    scanned = {name: falls_in(files[int(name[1:])], end - began + 8) for name, _ in set(played) - live}
    lost = [
        (name, t)
        for name, t in set(played) - live
        if any(0 < seen - (t - began) < 8 for seen in scanned[name])
    ]
    analysed, skipped = counts["frames_analysed_total", None], counts["frames_skipped_total", None]
    return {
        "processes": len(processes),
        "cores_used": round(used, 2),
        "megabytes": round(megabytes),
        "alerts": len(late),
        "latest_alert_seconds": round(max(late, default=0), 3),
        "share_skipped": round(skipped / (analysed + skipped), 3),
        "share_under_1_s_old": round(counts["frame_age_seconds_bucket", "1.0"] / analysed, 4),
        "troubles": troubles,
        "falls": len(played),
        "falls_confirmed": len(live),
        "missed_but_confirmed_unhurried": [clips[int(name[1:])].name for name, _ in lost],
        "latest_fall_seconds": round(
            max(min(told - t for n, seen, told in confirmed if n == name and seen > t) for name, t in live), 1
        ),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as made:
        print(json.dumps(main(made, Path(sys.argv[1]), *map(int, sys.argv[2:]))))
