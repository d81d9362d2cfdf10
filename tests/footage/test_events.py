"""Real footage. `falls` trained the shipped model, so its clips only guard against regressions."""

import json

import pytest

import betimes
from benchmarks import tracking
from betimes.core import boxes
from betimes.datasets.labels import Clip
from betimes.datasets.observed import observe
from betimes.perception.factory import Perception
from betimes.pipeline.camera import replay
from betimes.pipeline.plan import build_plan

FALLS = {
    "falls/le2i/coffee-02.mp4": 1,
    "falls/le2i/coffee-14.mp4": 1,  # away from a high camera
    "falls/urfall/fall-01.mp4": 1,
    "falls/upfall/a05-t2-cam1.mp4": 1,  # on the floor, the body is seen as two
    "falls/urfall/fall-21.mp4": 1,  # it ends at impact, at the bottom edge
    "falls/le2i/coffee-67.mp4": 0,  # leaves through a corner, beside a black border
    "falls/urfall/adl-05.mp4": 0,
    "falls/urfall/adl-28.mp4": 0,  # a quick crouch
    "falls-two-people/s1-p2-f0-adl-1.mp4": 0,
    "falls-two-people/s1-p2-f1-fall-3.mp4": 1,  # onto hands and knees
    "falls-two-people/s1-p2-f2-fall-1.mp4": 2,
    "street/left-bag.mp4": 0,  # leaves through the bottom edge
    "street/one-by-one.mp4": 0,  # and through the side
}
KINDS = {
    "crowd/scene1-run-2.mp4": {"scatter"},
    "crowd/scene2-calm-1.mp4": set(),
    "fights/fi026.mp4": {"assault", "fall"},  # one of them is thrown to the floor
    "falls/upfall/a10-t1-cam1.mp4": set(),  # jumping alone
}


@pytest.fixture(scope="module")
def watched(data):
    return {
        each.clip.name: each
        for each in observe([Clip(name, data / name) for name in FALLS | KINDS], Perception.find())
    }


def confirmed(observed):
    steps = replay("clip", observed.observations, build_plan())
    return [
        (alert, step.observation) for step in steps for alert in step.alerts if alert.stage == "confirmed"
    ]


@pytest.mark.parametrize("name", FALLS)
def test_each_fall_is_one_incident_and_nothing_else_is(watched, name):
    assert [alert.kind for alert, _ in confirmed(watched[name])] == ["fall"] * FALLS[name]


def test_the_alert_names_the_one_who_is_down(watched):
    ((alert, observation),) = confirmed(watched["falls-two-people/s1-p2-f1-fall-3.mp4"])
    assert alert.tracks == (min(observation.tracks, key=lambda track: boxes.extent(track.xyxy)[1]).id,)


def test_the_orange_chairs_are_nobody_and_someone_lying_still_is_kept(watched):
    observations = watched["falls/le2i/coffee-02.mp4"].observations
    assert {tuple(track.id for track in seen.tracks) for seen in observations if seen.time > 2} == {(1,)}


def test_a_real_fall_is_found_without_the_detector(cli, data):
    result = cli("scan", data / "falls/urfall/fall-01.mp4", "--no-detector", "--json")
    assert [json.loads(line)["stage"] for line in result.stdout.splitlines()] == [
        "early",
        "confirmed",
        "ended",
    ]


def test_a_fall_model_is_fitted_and_works_in_another_room(cli, data, tmp_path):
    rows = [row for row in (data / "falls/labels.csv").read_text().splitlines() if row.startswith("urfall")]
    (tmp_path / "few.csv").write_text(
        "video,label,start,end,group\n" + "\n".join(f"{data}/falls/{r}" for r in rows[::12])
    )
    assert cli("train", tmp_path / "few.csv", "-o", tmp_path / "m.json", "--no-score").returncode == 0
    alerts = betimes.scan(data / "falls/le2i/coffee-02.mp4", "fall", tmp_path / "m.json")
    assert [alert.stage for alert in alerts] == ["early", "confirmed", "ended"]


@pytest.mark.parametrize("name", [name for name in KINDS if KINDS[name]])
def test_each_event_gets_its_kind(watched, name):
    assert {alert.kind for alert, _ in confirmed(watched[name])} >= KINDS[name]


@pytest.mark.parametrize("name", KINDS)
def test_no_event_gets_another_kind(watched, name):
    assert {alert.kind for alert, _ in confirmed(watched[name])} <= KINDS[name]


def test_tracking_and_trespass_in_a_crowd(data):
    both = tracking.observe_both(data / "street/pets09.mp4", data / "street/pets09-gt.txt")
    scores = tracking.mot_scores(*both)
    assert scores["mota"] >= 0.8 and scores["idf1"] >= 0.75
    true, found, extra = tracking.crossings(*both, tracking.LINES[1])
    assert found >= 0.9 * (true + extra)
    assert [
        a for step in replay("pets", both[0], build_plan()) for a in step.alerts if a.stage == "confirmed"
    ] == []


def test_fights_are_found_in_tracks_alone(cli, data):
    result = cli("scan", data / "caviar", "--fps", 25, "--json")
    alerts = [alert for alert in map(json.loads, result.stdout.splitlines()) if alert["stage"] == "confirmed"]
    assert [(a["kind"], len(a["tracks"]), "Fight" in a["source"]) for a in alerts] == [
        ("assault", 2, True)
    ] * 4
