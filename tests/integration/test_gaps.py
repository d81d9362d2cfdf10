"""A fall that no frame shows, and those that follow it at the same spot. The figure is synthetic."""

import cv2
import numpy as np

from betimes.core.types import Frame
from betimes.perception.factory import Perception
from betimes.pipeline.camera import CameraPipeline
from tests.conftest import require
from tests.support.acting import FALL_ONLY
from tests.support.rig import images_of


def test_someone_who_lay_unseen_does_not_become_background_and_hide_the_next_fall(demo_video, looks):
    require(Perception.find().detects_objects, "needs the object detector's weights")
    fall, gap = images_of(demo_video)[150::2], [None] * 400
    standing, lying, rising = fall[:1] * 200, fall[-1:] * 400, fall[::-1]
    pipeline, outcomes = CameraPipeline("hall", FALL_ONLY, Perception.find()), []
    noise = np.random.default_rng(0).integers(0, 4, (7, *fall[0].shape), np.uint8)
    for at, image in enumerate((standing + gap + lying + rising) * 2 + standing + fall + lying[:40]):
        if image is not None:
            alerts = pipeline.process(Frame(at * 0.08, cv2.add(image, noise[at % 7]))).alerts
            outcomes += [alert.outcome for alert in alerts if alert.stage != "early"]
    assert outcomes == ["confirmed", "recovered"] * 2 + ["confirmed"]
