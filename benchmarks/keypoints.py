"""Falls from keypoints alone: python -m benchmarks.keypoints DATA WORK

Each clip's skeletons are written as a NumPy file, with no box, id, depth, flow or look.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np

import betimes
from betimes.core.keypoints import keypoints_of
from betimes.datasets.labels import load_labels
from betimes.datasets.observed import observe
from betimes.perception.factory import Perception


def write_set(labels: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    rows = [("video", "label", "start", "end", "group")]
    for number, each in enumerate(observe(load_labels(labels), Perception.find())):
        frames = [seen for seen in each.observations if seen.has_update]
        points = np.zeros((len(frames), max(1, *(len(seen.tracks) for seen in frames)), 17, 3))
        for at, seen in enumerate(frames):
            for person, track in enumerate(seen.tracks):
                points[at, person] = keypoints_of(track.joints)
        name, clip = f"{number}-{each.clip.path.stem}.npz", each.clip
        np.savez(folder / name, keypoints=points, time=[seen.time for seen in frames])
        rows += [(name, e.label, *(e.span or ("", "")), clip.group) for e in clip.events] or [
            (name, "none", "", "", clip.group)
        ]
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:])
    for name, refits in (("falls", True), ("falls-homes", False)):
        folder = write_set(data / name, work / name)
        figures = betimes.evaluate(folder, cross_validate=refits, detect="fall")["kinds"]["fall"]["confirmed"]
        wanted = "events", "found", "found_at_end", "quiet_clips", "quiet_clips_with_alarm", "median_delay"
        print(
            json.dumps({"set": name, "each_room_left_out": refits} | {key: figures[key] for key in wanted}),
            flush=True,
        )
