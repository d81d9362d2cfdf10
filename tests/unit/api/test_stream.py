import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import betimes
from betimes.core.keypoints import box_round, joints_of, keypoints_of
from betimes.perception.factory import Perception
from betimes.perception.models.blazepose import Crop
from betimes.video.reader import VideoFile
from tests.support.acting import FALL, act, keypoints_in, story

POINTS, TIMES = keypoints_in(act(FALL))
FELL = ["early", "confirmed", "input ended"]


def pushed(people, times=TIMES, stream=None, **more):
    stream = stream or betimes.Stream("fall")
    steps = [stream.push_keypoints(each, time, **more) for each, time in zip(people, times, strict=True)]
    return [alert for step in [*steps, stream.finish()] for alert in step.alerts], steps


def test_pushed_frames_give_exactly_the_alerts_of_a_scan(any_fall):
    stream, alerts, reused = betimes.Stream(source=str(any_fall)), [], None
    with VideoFile(any_fall) as video:
        for frame in video:
            reused = frame.image.copy() if reused is None else np.positive(frame.image, out=reused)
            alerts += stream.push(reused, frame.time).alerts
    assert alerts + stream.finish().alerts == list(betimes.scan(any_fall)) and story(alerts) == FELL[:2]


@settings(max_examples=8)
@given(st.floats(0.5, 4), st.floats(0, 500), st.sampled_from([0, 1.8e9]), st.sampled_from([2, 3]))
def test_keypoints_show_a_fall_at_any_scale_place_and_clock(scale, shift, origin, width):
    points = (POINTS * [scale, scale, 1] + [shift, shift, 0]) * POINTS[..., 2:]
    alerts, _ = pushed(points[:, None, :, :width], np.add(TIMES, origin))
    assert story(alerts) == FELL and 1.5 < alerts[0].time - origin < 2.3


def test_people_keep_their_ids_in_whatever_order_they_come():
    still = POINTS[0] + [900, 0, 0]
    alerts, steps = pushed([[each, still][:: 1 if at % 2 else -1] for at, each in enumerate(POINTS)])
    assert {alert.tracks for alert in alerts} == {(2,)}
    assert {id for step in steps for id in step.tracks["id"]} == {1, 2}
    assert max(step.memberships["confirmed"].max() for step in steps) > 0.9


def test_given_ids_and_boxes_are_used():
    step = betimes.Stream().push_keypoints(POINTS[:1], 0, ids=[41], boxes=[[1, 2, 300, 400]])
    assert [step.tracks[name].tolist() for name in ("id", "left", "bottom")] == [[41], [1], [400]]


def test_a_doubtful_joint_is_unseen_and_an_empty_frame_is_nobody():
    stream, doubtful = betimes.Stream(), POINTS[:1].copy()
    doubtful[0, 9] = 5000, 5000, 0.1
    assert stream.push_keypoints(doubtful, 0).tracks["right"] < 640
    assert len(stream.push_keypoints([], 1).tracks["id"]) == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: s.push_keypoints(np.ones((1, 33, 3)), 1), "17"),
        (lambda s: s.push_keypoints(POINTS[:1] / [640, 480, 1], 1), "pixels"),
        (lambda s: s.push_keypoints("someone", 1), "numbers"),
        (lambda s: s.push_keypoints(POINTS[:2], 1, ids=[3, 3]), "ids"),
        (lambda s: s.push_keypoints(POINTS[:2], 1, boxes=[[0, 0, 1, 1]]), "boxes"),
        (lambda s: s.push_keypoints(POINTS[:1], 0), "rises"),
        (lambda s: s.push_keypoints(POINTS[:1], float("nan")), "rises"),
        (lambda s: s.push(np.zeros((9, 9, 3), np.uint8), 1), "takes keypoints"),
        (lambda s: s.push(np.zeros((9, 9, 3)), 1), "uint8"),
        (lambda s: s.push(None, 1), "uint8"),
        (lambda _: betimes.Stream("fal"), "fall"),
        (lambda _: betimes.Stream(size="wide"), "768x576"),
        (lambda _: betimes.Stream(model=3), "path"),
    ],
)
def test_a_mistake_is_named_and_spoils_nothing(call, words):
    stream = betimes.Stream("fall")
    stream.push_keypoints(POINTS[:1], 0)
    with pytest.raises(betimes.BetimesError, match=words):
        call(stream)
    assert story(pushed(POINTS[1:, None], TIMES[1:], stream)[0]) == FELL


def test_arguments_take_the_command_lines_spellings():
    stream = betimes.Stream("Fall, running", size="640x480", start="2026-03-01T22:15+00:00")
    assert pushed(POINTS[:, None], stream=stream)[0][0].as_dict()["utc"].startswith("2026-03-01T22:15:0")


def test_another_detector_and_pose_network_stand_in(demo_video):
    """The pose network is the shipped one, seen only through the protocol."""
    (_, estimate), calls = Perception.find()._estimators(), []

    def detector(image):
        left, top, width, height = cv2.boundingRect(cv2.inRange(image, (0, 0, 150), (130, 110, 255)))
        calls.append("detector")
        return [[left - 10, top - 30, left + width + 10, top + 2.6 * height, 0.9]] if width else []

    def pose(crop):
        calls.append("pose")
        skeleton = estimate(crop, Crop(np.array([128.0, 128.0]), 256, 0))
        return keypoints_of(skeleton.joints) if skeleton else None

    result = betimes.analyse(demo_video, "fall", detector=detector, pose=pose)
    assert story(result.alerts) == FELL and set(calls) == {"detector", "pose"}
    assert box_round(joints_of(result.tracks["keypoints"][30])[0]) is not None
    with pytest.raises(betimes.BetimesError, match="a detector returns"):
        betimes.analyse(demo_video, detector=lambda image: [1, 2, 3])
