"""Snatch, loitering and trespass, on simulated tracks. Places are in body heights."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.scanning import clock_of
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import PRONE
from tests.support.acting import FALL, act, alerts_of, confirmed, plan_of, story, walkers
from tests.support.snatches import NEAR_MISSES, SNATCHES, noisy


@pytest.mark.parametrize("name", SNATCHES)
def test_a_snatch_names_the_thief_then_the_victim(name):
    found = [
        [alert.tracks for alert in confirmed(alerts_of(noisy(SNATCHES[name], seed), plan_of("", "snatch")))]
        for seed in range(10)
    ]
    assert found == [[(1, 2)]] * 10


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_no_snatch_and_no_assault(name):
    plan = plan_of("", "snatch,assault")
    assert not [
        alert for seed in range(10) for alert in confirmed(alerts_of(noisy(NEAR_MISSES[name], seed), plan))
    ]


LOITERING = "[behaviours.loitering]\nseconds = 20"


@pytest.mark.parametrize(
    "paths",
    [
        [[(0, 10, 5), (30, 10, 5)]],
        [[(t, 10 + (t % 6 == 0), 5) for t in range(0, 31, 3)]],
        [[(0, 10, 5), (12, 10, 5)], [(13.5, 10.1, 5), (30, 10.1, 5)]],
        [[(0, 10, 5), (16, 10, 5)], [(18, 10.1, 5), (30, 10.1, 5)]],
        [[(0, 10, 5), (24, 10, 5), (30, 16, 5)], [(16, 3, 5), (24, 10, 5), (30, 10, 5)]],
        [[(0, 10, 5), (12, 10, 5), (20, 17, 5)], [(4, 3, 5), (12, 10, 5), (30, 10, 5)]],
    ],
    ids=[
        "standing",
        "pacing",
        "lost, and found as another",
        "lost after the early alert",
        "ids swapped later",
        "ids swapped with a passer-by",
    ],
)
def test_loitering(paths):
    early, alert, _ = alerts_of(walkers(*paths, noise=0.01), plan_of(LOITERING, "loitering"))
    assert (early.time, alert.time) == pytest.approx((13.2, 20), abs=1) and alert.stage == "confirmed"


def test_a_stream_of_passers_by_is_not_loitering():
    stream = [[(n, 2, 5), (n + 12, 14, 5)] for n in range(50)]
    stream += [[(n, 14, 5), (n + 12, 2, 5)] for n in range(0, 50, 4)]
    assert alerts_of(walkers(*stream, rate=5, noise=0.01), plan_of(LOITERING, "loitering")) == []


def test_loitering_keeps_to_its_zone_and_follows_sensitivity():
    zone = "\n" + STORE.replace("restricted", "loitering")
    scene = walkers([(0, 13, 5), (25, 13, 5)], [(0, 3, 5), (25, 3, 5)])
    (alert,) = confirmed(alerts_of(scene, plan_of(LOITERING + zone)))
    (sooner,) = confirmed(alerts_of(scene, plan_of(LOITERING + "\nsensitivity = 0.7" + zone)))
    assert alert.tracks == (1,) and sooner.time < alert.time - 5


GATE = '[[cameras]]\nlines = [{name = "Gate", points = [[0.5, 0.3], [0.5, 0.7]], direction = "right"}]\n'
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
STORE = f'[[cameras]]\nzones = [{{name = "store", kind = "restricted", points = {RIGHT_HALF}}}]\n'
ACROSS = [(0, 6, 5), (8, 14, 5)]


@pytest.mark.parametrize(
    ("settings", "why"), [(GATE, "person crosses gate"), (STORE, "person is in store for 0.3 s")]
)
@pytest.mark.parametrize("pixels", [20, 100])
def test_trespass_is_early_before_the_crossing_at_any_resolution(settings, why, pixels):
    early, alert, _ = alerts_of(walkers(ACROSS, pixels=pixels), plan_of(settings))
    assert 2.5 < early.time < 3.3 and 4 < alert.time < 4.5
    assert (alert.kind, alert.stage, alert.why) == ("trespass", "confirmed", why)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ([(0, 14, 5), (8, 6, 5)], []),
        ([(0, 6, 9), (8, 14, 9)], []),
        ([(0, 9.7, 2), (8, 9.7, 8)], []),
        ([(0, 6, 5), (3.7, 9.7, 5), (10, 9.7, 5)], ["early", "withdrawn"]),
    ],
    ids=["the allowed way", "past its end", "along it", "stops short"],
)
def test_what_is_no_trespass(path, expected):
    assert story(alerts_of(walkers(path), plan_of(GATE))) == expected


def test_standing_on_a_line_is_not_many_crossings():
    scene = walkers([(0, 8, 5), (2, 10, 5), (20, 10, 5), (22, 12, 5)], noise=0.01)
    assert len(confirmed(alerts_of(scene, plan_of(GATE)))) == 1


def test_feet_on_the_pictures_edge_are_in_a_zone_drawn_to_it():
    assert len(confirmed(alerts_of(walkers([(0, 15, 10), (3, 15, 10)]), plan_of(STORE)))) == 1


@pytest.mark.parametrize(("started", "alerts"), [("2026-03-02T12:00", 0), ("2026-03-07T06:00", 3), (None, 3)])
def test_hours(started, alerts):
    plan = plan_of(GATE + '[cameras.behaviours.trespass]\nhours = "Mon-Fri 18:00-07:00"')
    pipeline = CameraPipeline(
        "s", plan, clock=clock_of(started and datetime.fromisoformat(started).timestamp(), plan.camera)
    )
    assert sum(len(pipeline.judge(seen).alerts) for seen in walkers(ACROSS)) == alerts


def zone(kind, top, bottom, left=0, right=1):
    points = [[left, top], [right, top], [right, bottom], [left, bottom]]
    return plan_of(f'[[cameras]]\nzones = [{{name = "z", kind = "{kind}", points = {points}}}]', "fall")


def test_a_rest_zone_silences_lying_on_it_but_not_before_it():
    assert confirmed(alerts_of(act(FALL), zone("rest", 0.3, 0.9))) == []
    assert len(confirmed(alerts_of(act(FALL), zone("rest", 0.3, 0.66)))) == 1


def test_an_ignore_mask_drops_a_fall_on_television_but_not_one_before_it():
    television = zone("ignore", 0.1, 0.95, 0.05, 0.8)
    assert alerts_of(act(FALL), television) == []
    walked_in = [
        replace(
            seen,
            tracks=tuple(
                replace(t, xyxy=t.xyxy + np.array([1, 0, 1, 0]) * 300 * max(1 - seen.time, 0))
                for t in seen.tracks
            ),
        )
        for seen in act(FALL)
    ]
    assert len(confirmed(alerts_of(walked_in, television))) == 1


def test_running_is_a_kind_and_walking_is_not_it():
    paths = {"walk": [(0, 1, 5), (8, 7, 5)], "run": [(0, 1, 5), (8, 19, 5)]}
    assert [len(confirmed(alerts_of(walkers(path), plan_of("", "running")))) for path in paths.values()] == [
        0,
        1,
    ]


def test_a_rule_named_fall_adds_to_the_shipped_cases():
    own = '[behaviours.fall]\nfloor_seconds = 3\n[[rules]]\nname = "fall"\nwhen = "people() > 5"'
    lying = [seen for seen in act([Move(PRONE, 0.5), Move(PRONE, 12.0)]) if seen.time > 2]
    assert [alert.why for alert in confirmed(alerts_of(lying, plan_of(own, "fall")))] == [
        "found on the floor"
    ]
