"""Falls that were not seen to happen, and things that only look like falls."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import betimes
from benchmarks import disturbances
from betimes.datasets.labels import load_labels
from betimes.perception.factory import Perception
from betimes.perception.preprocess.borders import Borders
from betimes.pipeline.camera import CameraPipeline
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import ALL_FOURS, BEND, ON_SIDE, PRONE, SIT, SIT_ON_FLOOR, SQUAT, STAND
from betimes.video.reader import VideoFile
from tests.support.acting import FALL, FALL_ONLY, GET_UP, act, alerts_of, confirmed, moved, plan_of, story
from tests.support.alterations import ALTERATIONS, altered_copy

SOON = "behaviours.fall.floor_seconds = 10\n"
SLOWLY = [Move(STAND, 1), Move(SQUAT, 3), Move(ALL_FOURS, 3), Move(PRONE, 3)]
IN_BED = ON_SIDE._replace(lift=0.35)


def after(scene, seconds):
    return [seen for seen in scene if seen.time > seconds]


def test_a_fall_too_slow_to_see_is_found_after_two_minutes_and_ends_when_they_are_up():
    alerts = alerts_of(act([*SLOWLY, Move(PRONE, 125), *GET_UP]))
    assert story(alerts) == ["early", "confirmed", "recovered"]
    assert alerts[1].why == "found on the floor" and 122 < alerts[1].time < 131


def test_the_time_on_the_floor_outlives_ids_and_moments_out_of_sight():
    scene = moved(act([*SLOWLY, Move(PRONE, 12)]), id=5, since=14)
    scene = [replace(seen, tracks=()) if 11 < seen.time < 14 else seen for seen in scene]
    (alert,) = confirmed(alerts_of(scene, plan_of(SOON, "fall")))
    assert alert.tracks == (5,) and alert.time < 20


@pytest.mark.parametrize(
    ("posture", "is_found"), [(SIT_ON_FLOOR, True), (SIT, False), (BEND, False), (STAND, False)]
)
def test_only_the_floor_counts(posture, is_found):
    scene = act([Move(STAND, 1), Move(posture, 6), Move(posture, 15)])
    assert bool(alerts_of(scene, plan_of(SOON, "fall"))) == is_found


def test_a_skeleton_that_no_detector_believes_and_someone_on_a_sofa_are_not_found():
    scene, plan = after(act([Move(PRONE, 1), Move(PRONE, 14)]), 1.1), plan_of(SOON, "fall")
    assert confirmed(alerts_of(scene, plan))
    assert not alerts_of([replace(s, tracks=(replace(s.tracks[0], is_sure=False),)) for s in scene], plan)
    sofa = scene[0].tracks[0].xyxy[None] + [-20, -40, 20, 50]
    assert not alerts_of([replace(scene[0], furniture=sofa), *scene[1:]], plan)
    assert confirmed(alerts_of([replace(scene[0], furniture=sofa - [0, 95, 0, 95]), *scene[1:]], plan))


def test_a_fall_is_not_found_a_second_time_open_or_closed():
    scene = act([*FALL, Move(PRONE, 25)])
    assert story(alerts_of(scene, plan_of(SOON, "fall"))) == ["early", "confirmed", "input ended"]
    pipeline, later = CameraPipeline("camera", plan_of(SOON, "fall")), []
    for seen in scene:
        later += pipeline.judge(seen).alerts
        for alert in confirmed(each.alert for each in pipeline.snapshot()):
            pipeline.close(alert.id)
    assert story(later) == ["early", "confirmed"]


@pytest.mark.parametrize(
    ("then", "falls"), [([Move(IN_BED, 14)], 0), ([Move(ON_SIDE, 0.5, free=True), Move(ON_SIDE, 4)], 1)]
)
def test_lying_in_a_rest_zone_is_silent_and_rolling_out_of_it_alerts(then, falls):
    scene = act([Move(STAND, 1), Move(SIT, 1.2), Move(IN_BED, 1.0), Move(IN_BED, 12), *then])
    left, top, right, bottom = (after(scene, 5)[0].tracks[0].xyxy + [-60, -60, 60, 10]) / (scene[0].size * 2)
    points = [[left, top], [right, top], [right, bottom], [left, bottom]]
    zone = '[[cameras]]\n[[cameras.zones]]\nname = "bed"\nkind = "rest"\n'
    zone += f"points = {np.clip(points, 0, 1).tolist()}"
    alerts = confirmed(alerts_of(scene, plan_of(SOON + zone, "fall")))
    assert len(alerts) == falls and all(15 < alert.time < 19 for alert in alerts)


@pytest.fixture(scope="module")
def clip(data):
    return next(clip for clip in load_labels(data / "falls") if clip.name == "le2i/coffee-13.mp4")


@pytest.mark.parametrize("name", ["backwards", "light", "knock", "cut"])
def test_a_disturbance_of_real_footage_is_silent(clip, name):
    assert disturbances.alerts_for(name, clip) == []


def test_someone_already_down_at_the_start_is_found(clip):
    (alert,) = confirmed(disturbances.alerts_for("already_down", clip))
    assert (alert.kind, alert.why) == ("fall", "found on the floor")


def test_falls_from_straight_above_are_found_one_by_one(data):
    with VideoFile(data / "falls-ceiling/ceiling-3.mp4") as video:
        frames = (frame for frame in video if frame.time < 26)
        alerts = alerts_of(map(Perception.find().new_tracker().update, frames), FALL_ONLY)
    assert [round(alert.time, -1) for alert in confirmed(alerts)] == [10, 20]


def test_the_hands_of_someone_who_sits_down_below_the_camera_are_no_fallen_body(data):
    with VideoFile(data / "falls-ceiling/ceiling-2.mp4") as video:
        frames = (frame for frame in video if frame.time < 136)
        alerts = alerts_of(map(Perception.find().new_tracker().update, frames), FALL_ONLY)
    (fall,) = confirmed(alerts)
    assert (
        fall.time < 123 and fall.why == "landed hard, and lies stretched out; person was not lately upright"
    )


@pytest.mark.parametrize("name", ["grey, dim, noisy", "black borders", "rotation metadata"])
def test_a_fall_is_found_in_an_altered_copy(data, tmp_path, name):
    copy = altered_copy(data / "falls/urfall/fall-03.mp4", tmp_path / "copy.mp4", ALTERATIONS[name], 10)
    assert [alert.kind for alert in confirmed(betimes.scan(copy))] == ["fall"]


def test_with_few_frames_the_skeleton_is_not_left_to_the_flow(data, tmp_path):
    copy = altered_copy(data / "falls/le2i/coffee-42.mp4", tmp_path / "copy.mp4", ALTERATIONS["5 fps"], 30)
    assert [alert.kind for alert in confirmed(betimes.scan(copy))] == ["fall"]


def test_borders_are_found_and_a_dark_room_has_none():
    room = np.random.default_rng(0).integers(60, 200, (90, 120, 3), np.uint8)
    framed = cv2.copyMakeBorder(room, 10, 10, 30, 30, cv2.BORDER_CONSTANT)
    assert Borders.of(framed).inside == (30, 10, 150, 100) and Borders.of(framed).still_hold(framed)
    assert not Borders.of(framed).still_hold(cv2.resize(room, (180, 110)))
    assert Borders.of(room // 12).inside == (0, 0, 120, 90)
