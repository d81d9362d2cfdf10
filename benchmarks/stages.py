"""Each stage's share of a scan's CPU time, after start-up: python -m benchmarks.stages VIDEO..."""

import json
import sys
import time
from collections import Counter

from betimes.perception.models.blazepose import PoseEstimator
from betimes.perception.models.siglip import Appearance
from betimes.perception.models.yolox import ObjectDetector
from betimes.perception.motion.sensor import MotionSensor
from betimes.perception.pose_perception import PosePerception
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording
from betimes.pipeline.scanning import Scan

STAGES = {
    "pose": (PoseEstimator, "__call__"),
    "detector": (ObjectDetector, "_proposals"),
    "look": (Appearance, "embed"),
    "motion": (MotionSensor, "update"),
    "rest of perception": (PosePerception, "update"),
    "cues, BK and rules": (CameraPipeline, "judge"),
}
spent: Counter[str] = Counter()


def timed(stage: str, function):
    """Less the stages inside it."""

    def run(*arguments):
        began = -spent.total() + time.thread_time()  # the clock last, so that the sum is not timed
        result = function(*arguments)
        spent[stage] += time.thread_time() - spent.total() - began
        return result

    return run


def scan(videos: list[str]) -> None:
    for video in videos:
        for _ in Scan(video, planner.plan(video), perception, Recording()):
            pass


if __name__ == "__main__":
    planner = Planner()
    perception = planner.perception_for(sys.argv[1:])
    perception.new_tracker()
    perception.warm_up()
    for name, (owner, method) in STAGES.items():
        setattr(owner, method, timed(name, getattr(owner, method)))
    timed("decoding", scan)(sys.argv[1:])
    print(json.dumps({name: round(seconds / spent.total(), 3) for name, seconds in spent.most_common()}))
