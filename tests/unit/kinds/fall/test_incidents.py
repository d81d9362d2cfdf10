"""The shipped fall model and the life of its incidents, on simulated tracks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes import fuzzy
from betimes.features.body.descent import DESCENT
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.plan import RunOptions, build_plan
from betimes.synthetic import routines
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import BEND, PRONE, SQUAT, STAND
from betimes.training.augment import at_speed, without_joints
from betimes.training.series import measure
from tests.support.acting import (
    FALL,
    FALL_ONLY,
    GET_UP,
    act,
    alerts_of,
    confirmed,
    looked_at,
    moved,
    random_scene,
    story,
    together,
)

SCORER = FALL_ONLY.kinds["fall"].scorers[0]


def test_a_fall_is_told_before_it_ends_then_confirmed_and_explained():
    early, confirmed, ended = alerts = alerts_of(act(FALL))
    assert story(alerts) == ["early", "confirmed", "input ended"]
    assert 1.5 < early.time < 2.3 < confirmed.time < 4.3
    assert early.id == confirmed.id == ended.id and not confirmed.at_end
    assert set(early.why.split("; ")) <= {cue.high for cue in DESCENT.cues}


def test_getting_up_ends_it_and_the_next_fall_is_a_new_incident():
    alerts = alerts_of(act(FALL + GET_UP + FALL))
    assert story(alerts) == ["early", "confirmed", "recovered", "early", "confirmed", "input ended"]
    assert len({alert.id for alert in alerts}) == 2


HARD = 1.2, 0.6, 0.7, 1.4, 0.6  # an impact


def test_a_change_of_id_just_after_the_early_alert_loses_nothing():
    early, *_ = alerts_of(act(FALL))
    alerts = alerts_of(moved(act(FALL), id=9, since=early.time + 0.3))
    assert story(alerts) == ["early", "confirmed", "input ended"] and alerts[1].tracks == (1,)


def test_a_new_plan_just_after_the_early_alert_loses_nothing():
    pipeline, alerts = CameraPipeline("camera", FALL_ONLY), []
    for seen in act(FALL):
        alerts += pipeline.judge(seen).alerts
        if alerts and pipeline.plan is FALL_ONLY and seen.time > alerts[0].time + 0.3:
            alerts += pipeline.replan(build_plan(options=RunOptions(["fall"]))).alerts
    assert story(alerts) == ["early", "confirmed"]


@pytest.mark.parametrize(
    ("moves", "told"), [([Move(STAND, 5)], ["recovered"]), ([Move(PRONE, 0.1), Move(PRONE, 9)], [])]
)
def test_after_a_restart_a_fall_ends_only_if_they_are_up(moves, told):
    before, after = CameraPipeline("camera", FALL_ONLY), CameraPipeline("camera", FALL_ONLY)
    for seen in act(FALL):
        before.judge(seen)
    after.restore(before.snapshot(), 0.0, seen.size)
    assert story([alert for seen in act(moves)[5:] for alert in after.judge(seen).alerts]) == told


def test_a_look_confirms_a_hard_landing_that_no_skeleton_showed():
    scene = [seen if seen.time > 2.6 else replace(seen, tracks=()) for seen in without_joints(act(FALL))]
    assert alerts_of(scene) == []
    _, confirmed, _ = alerts_of(looked_at(scene, 3, HARD, lying=1))
    assert confirmed.why.startswith("seen lying on the floor") and confirmed.raised_by == "landing table"


def test_a_second_fall_is_told_although_nobody_was_seen_to_get_up():
    scene = looked_at(act([*FALL, Move(PRONE, 20)]), 5, lying=1)
    assert story(alerts_of(scene)) == ["early", "confirmed", "input ended"]
    again = looked_at(looked_at(scene, 12, upright=1), 16, (2, 0.9, 0.9, 2, 0.9), lying=1)
    first, second = confirmed(alerts_of(again))
    assert first.id != second.id and 16 <= second.time < 17.5
    assert (
        len(confirmed(alerts_of(looked_at(scene, 16, (2, 0.9, 0.9, 2, 0.9), lying=1)))) == 1
    )  # they only stirred


def test_a_fall_after_long_bent_over_is_found_by_its_look():
    scene = act([Move(STAND, 1), Move(BEND, 2), Move(BEND, 14), Move(PRONE, 0.7, free=True), Move(PRONE, 3)])
    assert story(alerts_of(looked_at(scene, 18.2, HARD, lying=1))) == ["early", "confirmed", "input ended"]


@pytest.mark.parametrize(
    ("seen", "outcome"), [("bed", "withdrawn"), ("seated", "withdrawn"), ("nobody", "confirmed")]
)
def test_a_look_overrules_the_skeleton_only_if_it_sees_them_off_the_floor(seen, outcome):
    assert story(alerts_of(looked_at(act(FALL), 2.5, HARD, **{seen: 1})))[1] == outcome


def test_a_stumble_is_withdrawn():
    stumble = [
        Move(STAND, 1.5),
        Move(SQUAT._replace(torso=70), 0.45, free=True),
        Move(STAND, 0.6),
        Move(STAND, 4),
    ]
    assert story(alerts_of(act(stumble))) == ["early", "withdrawn"]


def test_getting_up_under_another_id_ends_it():
    alerts = alerts_of(moved(act(FALL + GET_UP), id=7, since=5.5))
    assert story(alerts) == ["early", "confirmed", "recovered"]
    assert alerts[-1].tracks == (1,)


def test_losing_sight_of_them_does_not_end_it():
    scene = [seen if seen.time < 5 else replace(seen, tracks=()) for seen in act([*FALL, Move(PRONE, 60)])]
    assert story(alerts_of(scene)) == ["early", "confirmed", "input ended"]


def test_a_helper_standing_up_does_not_end_it():
    fallen = [seen if seen.time < 8 else replace(seen, tracks=()) for seen in act([*FALL, Move(PRONE, 9)])]
    helper = act([Move(STAND, 5), Move(SQUAT, 2), Move(SQUAT, 3), Move(STAND, 1.5), Move(STAND, 4)])
    assert story(alerts_of(together(fallen, moved(helper, id=2, dx=-60)))) == [
        "early",
        "confirmed",
        "input ended",
    ]


def test_a_body_seen_twice_is_one_incident():
    scene = act(FALL)
    double = [seen if seen.time > 2 else replace(seen, tracks=()) for seen in moved(scene, id=2, dx=10)]
    assert story(alerts_of(together(scene, double))) == ["early", "confirmed", "input ended"]


def test_two_falls_are_two_incidents_on_the_right_people():
    later = moved(act([Move(STAND, 2.0), *FALL]), id=2, dx=220)
    alerts = alerts_of(together(act([*FALL, Move(PRONE, 2)]), later))
    assert [alert.tracks for alert in alerts if alert.stage == "confirmed"] == [(1,), (2,)]


def test_a_file_that_ends_at_impact_is_decided_on_what_was_seen():
    alerts = alerts_of([seen for seen in act(FALL) if seen.time < 2.4])
    assert story(alerts) == ["early", "confirmed", "input ended"]
    assert [alert.at_end for alert in alerts] == [False, True, False]


@pytest.mark.parametrize("name", ["sit down", "pick up", "crouch and stay", "get up", "walk out of view"])
def test_everyday_movements_are_not_confirmed(name):
    assert not [a for seed in range(4) for a in alerts_of(random_scene(name, seed)) if a.stage == "confirmed"]


def test_a_fall_played_backwards_is_silent():
    assert alerts_of(at_speed(act(FALL), -1)) == []


@pytest.mark.parametrize("scale", [0.4, 3.0])
def test_the_size_of_the_picture_changes_nothing(scale):
    expected, got = alerts_of(act(FALL)), alerts_of(moved(act(FALL), scale=scale))
    assert [(a.stage, a.time, a.why) for a in got] == [(a.stage, a.time, a.why) for a in expected]


@settings(max_examples=15)
@given(st.sampled_from(list(routines.FALLS)), st.integers(0, 99), st.floats(0.5, 5))
def test_cutting_short_changes_no_alert_before_the_cut(name, seed, cut):
    scene = random_scene(name, seed)
    shown = [seen for seen in scene if seen.time <= cut]
    live = [alert for alert in alerts_of(shown) if not alert.at_end and alert.reason != "input ended"]
    assert live == [
        a for a in alerts_of(scene) if a.time <= cut and not a.at_end and a.reason != "input ended"
    ]


@given(
    st.sampled_from(list(routines.ACTIVITIES)),
    st.integers(0, 99),
    st.sets(st.integers(0, 16)),
    st.floats(0, 3),
)
def test_hiding_joints_never_causes_an_alert(name, seed, hidden, since):
    scene = random_scene(name, seed)
    covered = [
        b if a.time >= since else a for a, b in zip(scene, without_joints(scene, list(hidden)), strict=True)
    ]
    assert set(story(alerts_of(covered))) & {"early", "confirmed"} <= set(story(alerts_of(scene)))


@given(st.integers(0, 60), st.sets(st.integers(0, len(DESCENT.cues) - 1)))
def test_hiding_a_cue_never_raises_a_membership(frame, hidden):
    values = measure(act(FALL), DESCENT)[0].values[frame]
    covered = values.copy()
    covered[list(hidden)] = np.nan
    seen, unseen = (SCORER.score(SCORER.new_memory(), row, 0.2).memberships for row in (values, covered))
    assert (unseen <= seen + 1e-9).all()


def test_the_membership_is_the_rescaled_bk_product_of_the_stored_table():
    table, values = SCORER.table, measure(act(FALL), DESCENT)[0].values[25]
    memory = SCORER.new_memory()
    settled = [SCORER.score(memory, values, 0.2) for _ in range(20)][-1]
    by_hand = []
    for column in table.actions[0].early.columns:
        r = fuzzy.Partitions([table.terms[cue] for cue in column.rows])(
            [values[DESCENT.names.index(c)] for c in column.rows]
        )
        s = np.c_[[degree for row in column.rows.values() for degree in row.s]]
        weights = [row.weight for row in column.rows.values() for _ in row.s]
        product = fuzzy.sub_product(r, s, fuzzy.reichenbach, "mean", weights)[0]
        by_hand.append(1 / (1 + np.exp(-column.gain * (product - column.midpoint))))
    assert settled.memberships[0] == pytest.approx(max(by_hand))


@pytest.mark.parametrize(("dx", "told"), [(0, ["early", "confirmed", "input ended"]), (-400, [])])
def test_a_drop_out_of_sight_is_a_fall_unless_it_is_at_the_edge(dx, told):
    scene = moved(act([Move(STAND, 5)]), dx=dx)
    scene = [seen if seen.time < 2 else replace(seen, tracks=()) for seen in scene]
    assert story(alerts_of(looked_at(scene, 2.3, HARD, nobody=1))) == told
