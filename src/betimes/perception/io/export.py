"""Write tracks in the formats that other programs read."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from betimes.core import boxes, keypoints
from betimes.core.types import UNKNOWN_SIZE, Observation, Track

_MOT_CLASSES = {"person": 1, "object": 2, "vehicle": 3}


def as_mot(frames: Sequence[Observation]) -> str:
    """Return rows of MOTChallenge's ground truth, whose frames count from 1."""
    rows = (
        (number, track.id, *_xywh(track), 1, _MOT_CLASSES[track.sort], 1)
        for number, seen in enumerate(frames, 1)
        for track in seen.everything
    )
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def as_coco(frames: Sequence[Observation]) -> str:
    """Return a COCO keypoint set. Its images also have `frame_id` and `time`, and its people `track_id`."""
    images = [
        {"id": number, "frame_id": number, "file_name": f"{number:06}.jpg", "time": seen.time}
        | ({} if seen.size == UNKNOWN_SIZE else {"width": seen.size[0], "height": seen.size[1]})
        for number, seen in enumerate(frames, 1)
    ]
    people = ((number, track) for number, seen in enumerate(frames, 1) for track in seen.tracks)
    annotations = [
        {"id": id, "image_id": number} | _person(track) for id, (number, track) in enumerate(people, 1)
    ]
    category = {"id": 1, "name": "person", "keypoints": keypoints.NAMES}
    return json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": [category]})


def _person(track: Track) -> dict[str, Any]:
    points = keypoints.keypoints_of(track.joints.astype(float))
    return {
        "track_id": track.id,
        "category_id": 1,
        "iscrowd": 0,
        "bbox": _xywh(track),
        "area": round(boxes.area(track.xyxy), 1),
        "num_keypoints": int(points[:, 2].sum()),
        "keypoints": (points * [1, 1, 2]).round(2).ravel().tolist(),  # 2 is COCO's flag for a visible joint
    }


def _xywh(track: Track) -> list[float]:
    return np.r_[track.xyxy[:2], boxes.extent(track.xyxy)].astype(float).round(2).tolist()
