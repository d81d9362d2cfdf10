"""Falls that were not seen to happen, and things that only look like falls."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from betimes.perception.preprocess.borders import Borders
from betimes.pipeline.camera import CameraPipeline
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import ALL_FOURS, BEND, ON_SIDE, PRONE, SIT, SIT_ON_FLOOR, SQUAT, STAND
from tests.support.acting import (
    FALL,
    GET_UP,
    act,
    alerts_of,
    confirmed,
    looked_at,
    moved,
    plan_of,
    story,
)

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
    assert alert.tracks == (1,) and alert.time < 20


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


def test_lying_still_after_a_gentle_descent_is_confirmed_within_half_a_minute():
    (alert,) = confirmed(alerts_of(looked_at(act([*SLOWLY, Move(PRONE, 30)]), 12, lying=1)))
    assert alert.why == "went down, and is seen lying still on the floor" and 25 < alert.time < 35


@pytest.mark.parametrize("missing", ["a gap", "thinning"])
def test_someone_who_went_down_while_frames_were_missing_is_told_of_within_seconds(missing):
    scene = looked_at(act([Move(STAND, 4), *SLOWLY, Move(PRONE, 10)]), 15, lying=1)
    assert not confirmed(alerts_of(scene))
    if missing == "a gap":
        scene = [seen for seen in scene if not 5 < seen.time < 14]
    else:
        scene = [replace(seen, is_thinned=True) for seen in scene]
    (alert,) = confirmed(alerts_of(scene))
    assert "while frames were missing" in alert.why and alert.time < 18


def test_a_busy_start_does_not_hurry_the_alert_for_someone_who_was_lying_there_already():
    scene = looked_at(after(act([Move(PRONE, 1), Move(PRONE, 14)]), 1.1), 6, since=1.2, lying=1)
    assert not alerts_of([replace(seen, is_thinned=True) for seen in scene])


def test_someone_busy_on_the_floor_waits_for_the_floor_time():
    scene = looked_at(act([*SLOWLY, Move(PRONE, 125)]), 12, lying=1)
    busy = [
        replace(seen, tracks=tuple(replace(track, flow=track.flow + 120) for track in seen.tracks))
        if seen.time > 12 and seen.time % 8 < 1
        else seen
        for seen in scene
    ]
    (alert,) = confirmed(alerts_of(busy))
    assert alert.why == "found on the floor" and alert.time > 120


def test_a_look_overrules_the_box_of_a_bed_either_way():
    scene, plan = after(act([Move(PRONE, 1), Move(PRONE, 16)]), 1.1), plan_of(SOON, "fall")
    in_box = [replace(scene[0], furniture=scene[0].tracks[0].xyxy[None] + [-20, -40, 20, 50]), *scene[1:]]
    assert confirmed(alerts_of(looked_at(in_box, 3, lying=1), plan))
    assert not alerts_of(looked_at(scene, 3, bed=1), plan)


def test_a_look_holds_someone_whom_no_track_follows():
    scene = [seen if seen.time < 11 else replace(seen, tracks=()) for seen in act([*SLOWLY, Move(PRONE, 50)])]
    assert not alerts_of(scene)
    (alert,) = confirmed(alerts_of(looked_at(scene, 12, lying=1)))
    assert alert.tracks == (1,)


def test_someone_slumped_upright_stays_a_person_when_the_detector_has_long_forgotten_them():
    scene = act([Move(STAND, 1), Move(SIT_ON_FLOOR, 6), Move(SIT_ON_FLOOR, 125)])
    doubted = [replace(s, tracks=(replace(s.tracks[0], is_sure=s.time < 60),)) for s in scene]
    assert [alert.why for alert in confirmed(alerts_of(doubted))] == ["found on the floor"]


def test_borders_are_found_and_a_dark_room_has_none():
    room = np.random.default_rng(0).integers(60, 200, (90, 120, 3), np.uint8)
    framed = cv2.copyMakeBorder(room, 10, 10, 30, 30, cv2.BORDER_CONSTANT)
    assert Borders.of(framed).inside == (30, 10, 150, 100) and Borders.of(framed).still_hold(framed)
    assert not Borders.of(framed).still_hold(cv2.resize(room, (180, 110)))
    assert Borders.of(room // 12).inside == (0, 0, 120, 90)


@pytest.mark.parametrize(("posture", "is_gated"), [(BEND, True), (PRONE, False)])
def test_a_doubtful_look_holds_back_a_fall_only_if_they_keep_their_height(posture, is_gated):
    scene = looked_at(act([Move(STAND, 3), Move(posture, 0.6), Move(posture, 3)]), 4.5, bent=0.4, low=0.6)
    pipeline = CameraPipeline("camera", plan_of("", "fall"))
    gates = {reading.blocked_by for seen in scene for reading in pipeline.judge(seen).readings}
    assert ("they are only crouching" in gates) == is_gated
