"""Vehicles, on simulated tracks and on real junctions. A unit is 2.5 m."""

import json
from dataclasses import replace

import pytest

import betimes
from benchmarks import traffic
from betimes.core.errors import BetimesError
from betimes.datasets.labels import Clip
from betimes.datasets.observed import observe
from betimes.engine.model import Model
from betimes.evaluation.scoring import tally
from betimes.perception.factory import Perception
from betimes.pipeline.plan import RunOptions, build_plan
from tests.support.acting import alerts_of, confirmed, drive, plan_of, road, story, write_clip
from tests.support.rig import images_of
from tests.unit.engine.test_rules import example

LANE = """
[[cameras]]
[[cameras.zones]]
name = "east"
kind = "lane"
direction = "Right"
points = [[0, 0.4], [1, 0.4], [1, 0.55], [0, 0.55]]
"""
CRUISE, WAIT = (2, 0, 0), (3, 0, 0)


def stopping(deceleration, x=2):
    return drive((x, 10, 6, 0), CRUISE, (6 / deceleration, -deceleration, 0), WAIT)


@pytest.mark.parametrize("seed", range(5))
def test_an_emergency_stop_is_sudden_and_a_stop_in_a_queue_is_not(tmp_path, seed):
    def stops(*vehicles):
        scene = road(tmp_path, vehicles, noise=0.015, seed=seed)
        return alerts_of(scene, plan_of("", "sudden-stop,collision"))

    early, alert, *_ = stops(stopping(3.0))  # 7.5 m/s²
    assert (alert.kind, alert.stage) == ("sudden-stop", "confirmed") and early.time < 4.2 < alert.time
    assert stops(stopping(1.0)) == []
    waiting = [(0, 23.7, 10), (9, 23.7, 10)]
    assert confirmed(stops(stopping(2.4), waiting)) == []


def test_a_lanes_direction_switches_wrong_way_on(tmp_path):
    east, west, elsewhere = (
        drive((2, 10, 4, 0), WAIT),
        drive((38, 10, -4, 0), WAIT),
        drive((38, 14, -4, 0), WAIT),
    )
    alerts = alerts_of(road(tmp_path, [east, west, elsewhere]), plan_of(LANE))
    assert [(alert.kind, alert.tracks) for alert in confirmed(alerts)] == [("wrong-way", (2,))]


@pytest.mark.parametrize("seed", range(5))
def test_a_collision_is_foreseen_and_a_close_pass_is_withdrawn(tmp_path, seed):
    def junction(*after):
        one = drive((10, 10, 4, 0), CRUISE, *[(seconds, -push, 0) for seconds, push in after])
        other = drive((19, 2, 0, 4), CRUISE, *[(seconds, 0, -push) for seconds, push in after])
        scene = road(tmp_path, [one, other], noise=0.015, seed=seed)
        return alerts_of(scene, plan_of("", "collision"))

    early, alert, _ = junction((0.4, 10), (4, 0))
    assert early.time < 1.9 and alert.stage == "confirmed" and set(alert.tracks) == {1, 2}
    assert early.why == "two vehicles on crossing courses are about to meet at speed"
    assert story(junction((4.4, 0))) == ["early", "withdrawn"]


def test_running_into_the_back_of_a_standing_car_is_a_collision(tmp_path):
    striker = drive((8, 10, 5, 0), CRUISE, (0.2, -15, 0), (1, -2, 0), WAIT)
    struck = drive((19.5, 10, 0, 0), CRUISE, (0.2, 12, 0), (1, -2.4, 0), WAIT)
    assert len(confirmed(alerts_of(road(tmp_path, [striker, struck]), plan_of("", "collision")))) == 1


def test_the_manuals_rules_for_vehicles(tmp_path):
    def count(name, *vehicles, people=()):
        return len(confirmed(example(name, road(tmp_path, vehicles, people))))

    assert count("swerve", drive((2, 10, 5, 0), CRUISE, (0.6, 0, 4), (0.6, 0, -4), CRUISE)) == 1
    assert count("swerve", drive((2, 10, 5, 0), CRUISE, (2, 0, 0.4), (2, 0, -0.4))) == 0
    crossing = [(0, 21.3, 8.2), (7, 21.3, 11.7)]
    assert count("near-miss", stopping(3.0), people=[crossing]) == 1
    assert count("near-miss", stopping(0.9, x=-12), people=[crossing]) == 0
    parked = [(0, 20, 10), (60, 20, 10)]
    assert count("tampering", parked, people=[[(0, 10, 10), (15, 19.3, 10), (60, 19.3, 10)]]) == 1
    assert count("tampering", parked, people=[[(0, 10, 10), (40, 30, 10)]]) == 0


def test_a_cue_of_vehicles_is_refused_for_a_person_and_vehicles_need_the_detector():
    with pytest.raises(BetimesError, match='write roles = { person = "vehicle" }'):
        plan_of('[[rules]]\nname = "r"\nwhen = "braking(person) is hard"')
    with pytest.raises(BetimesError, match="needs the object detector; leave out --no-detector"):
        Perception.find(use_object_detector=False, needs=build_plan(options=RunOptions(["collision"])).needs)


def test_real_crashes_of_two_cars_and_of_one(data):
    outcomes = traffic.outcomes(data / "traffic", names=["junction-1516.mp4", "junction-1539.mp4"])
    found = tally(outcomes, "collision", "confirmed")
    assert all(match.alert for match in found.matches) and len(found.matches) == 2 and not found.false_alarms
    assert outcomes[0].alerts[0].time < 2.7  # before they touch


def test_a_motorway_is_quiet_and_its_reverse_goes_the_wrong_way(data, cli, tmp_path):
    video = data / "traffic/motorway-1.mp4"
    assert cli("usual", video, "-o", tmp_path / "usual.json").returncode == 0
    usual = Model.parse((tmp_path / "usual.json").read_text(), "usual.json")
    plan = build_plan(options=RunOptions([*traffic.KINDS, "unusual"], usual))
    (forward,) = observe([Clip("forward", video)], Perception.find(needs=plan.needs))
    assert alerts_of(forward.observations, plan) == []

    reverse = write_clip(tmp_path / "reverse.mp4", images_of(video)[:60][::-1], rate=15)
    (tmp_path / "site.toml").write_text(
        '[[cameras]]\nusual = "Usual.json"\ndetect = ["wrong-way", "unusual"]'
    )
    alerts = list(
        map(
            json.loads, cli("scan", reverse, "--config", tmp_path / "site.toml", "--json").stdout.splitlines()
        )
    )
    whys = {alert["kind"]: alert["why"] for alert in alerts if alert["stage"] == "confirmed"}
    assert "against the traffic" in whys["wrong-way"] and "against the usual way" in whys["unusual"]

    # With no file, it learns the direction from the traffic that it has seen.
    (backward,) = observe([Clip("backward", reverse)], Perception.find(needs=plan.needs))
    later = [replace(seen, time=seen.time + forward.seconds + 4) for seen in backward.observations]
    untaught = confirmed(
        alerts_of(forward.observations + later, build_plan(options=RunOptions(traffic.KINDS)))
    )
    assert untaught and all(alert.kind == "wrong-way" and alert.time > forward.seconds for alert in untaught)


def test_the_unusual_on_a_walkway(data, cli):
    result = cli("evaluate", data / "walkway", "--cross-validate", "--json")
    unusual = json.loads(result.stdout)["kinds"]["unusual"]
    assert unusual["frame_roc_area"] >= 0.9 and unusual["confirmed"]["found"] >= 9
    refused = cli("scan", data / "walkway/ped2-01.mp4", "--detect", "unusual")
    assert refused.returncode == 2 and "betimes usual" in refused.stderr


def test_a_parked_car_is_not_left_standing_by_one_that_swerves_past_it(tmp_path):
    passing = drive((8, 10.5, 5, 0), CRUISE, (0.3, -8, 0), WAIT)
    crossing = [(0, 18.6, 9.9), (9, 18.6, 9.9)]
    assert confirmed(alerts_of(road(tmp_path, [passing, crossing]), plan_of("", "collision"))) == []


def test_nested_boxes_of_vehicles_merge_without_an_alert(data, cli):
    result = cli("scan", data / "faults/nested-cars.mp4", "--detect", "sudden-stop", "--json")
    assert (result.returncode, result.stdout) == (0, "")


def test_a_cyclist_passing_parked_cars_is_no_collision(data, tmp_path):
    images = images_of(data / "street/changing-light.mp4")[: 36 * 25]
    assert not confirmed(betimes.scan(write_clip(tmp_path / "street.mp4", images, rate=25), "collision"))
