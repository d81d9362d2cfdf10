"""Several cameras on one place, on simulated bodies, and on a real fall from two sides."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from betimes.config.settings import Camera
from betimes.engine.evidence import Evidence
from betimes.engine.fusion import CameraGroup
from betimes.pipeline.camera import in_step, replay
from betimes.pipeline.planner import Planner
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import PRONE, STAND
from tests.support.acting import FALL, FALL_ONLY, GET_UP, SIDE_VIEW, act, confirmed, story
from tests.support.rig import until

ONE, TWO = (act(FALL + GET_UP, replace(SIDE_VIEW, bearing=bearing)) for bearing in (90, 230))


def fused(one, two, offset=0.0):
    place, views = CameraGroup("hall"), {"one": one, "two": two}
    plans = {
        name: replace(FALL_ONLY, camera=Camera(place="hall", offset=offset * (name == "two")))
        for name in views
    }
    streams = {name: replay(name, views[name], plans[name], group=place) for name in views}
    return [alert for _, step in in_step(streams, plans) for alert in step.told]


def blind(scene, since=0.0):
    return [replace(seen, tracks=()) if seen.time >= since else seen for seen in scene]


@given(st.floats(0, 12), st.booleans(), st.booleans())
def test_one_fall_is_one_incident_whenever_a_camera_is_blocked_or_drops_out(since, drops_out, swapped):
    lost = [seen for seen in TWO if seen.time <= since] if drops_out else blind(TWO, since)
    alerts = fused(*[ONE, lost][:: -1 if swapped else 1])
    assert story(alerts) == ["early", "confirmed", "recovered"] and len({alert.id for alert in alerts}) == 1


def test_an_incident_names_its_place_and_the_cameras_that_saw_it():
    assert set(fused(ONE, TWO)[1].as_dict()["sources"]) == {"one", "two"}
    assert {(alert.place, alert.sources) for alert in fused(blind(ONE), TWO)} == {("hall", ("two",))}


def test_an_offset_brings_two_clocks_together():
    late = [replace(seen, time=seen.time + 60) for seen in TWO]
    assert len(confirmed(fused(ONE, late))) == 2
    assert len(confirmed(fused(ONE, late, offset=-60))) == 1


def test_a_bystander_hides_no_fall_and_a_later_fall_is_another_incident():
    assert len(confirmed(fused(ONE, act([Move(STAND, 12)])))) == 1
    stays_down, falls_later = act([*FALL, Move(PRONE, 14)]), act([Move(STAND, 10), *FALL])
    assert [alert.source for alert in confirmed(fused(stays_down, falls_later))] == ["one", "two"]


@pytest.mark.parametrize(
    ("own", "other", "passes"), [(0.6, 0.0, False), (0.6, 0.6, True), (0.95, 0.0, True), (0.6, None, True)]
)
def test_a_poor_view_needs_clear_evidence_against_a_good_one(own, other, passes):
    def opinion(membership):
        degree = type("Degree", (), {"membership": membership})()
        return {"fall": {} if membership is None else {1: Evidence(degree, degree)}}

    place, (person,) = CameraGroup("hall"), ONE[0].tracks
    speck = replace(person, xyxy=person.xyxy / 20, joints=person.joints * float("nan"))
    place.view("good", 0).fuse(ONE[0], opinion(other))
    tempered = place.view("poor", 0).fuse(replace(ONE[0], tracks=(speck,)), opinion(own))
    assert (tempered["fall"][1].confirmed.membership >= 0.5) == passes


def settings(folder, one, two):
    cameras = [
        f'[[cameras]]\nname = "{name}"\nsource = "{source}"\nplace = "Hall"\n'
        for name, source in (("one", one), ("two", two))
    ]
    (folder / "site.toml").write_text("".join(cameras))
    return folder / "site.toml"


@pytest.mark.parametrize(
    ("sources", "files", "sizes"),
    [
        (("a.mp4", "b.mp4"), "a.mp4 b.mp4", [2]),
        (("*-1.mp4", "*-2.mp4"), "x-1.mp4 y-1.mp4 z-1.mp4 x-2.mp4 z-2.mp4", [2, 1, 2]),
        (("one/", "two/"), "one/mon.mp4 one/tue.mp4 two/tue.avi", [1, 2]),
    ],
)
def test_files_of_one_place_and_time_are_scanned_together(tmp_path, sources, files, sizes):
    groups = Planner(settings(tmp_path, *sources)).together([str(tmp_path / name) for name in files.split()])
    assert list(map(len, groups)) == sizes


@pytest.fixture
def real_pair(data, tmp_path):
    for camera in (1, 2):
        shutil.copy(data / f"falls/upfall/a01-t2-cam{camera}.mp4", tmp_path / f"{camera}.mp4")
    return settings(tmp_path, "1.mp4", "2.mp4")


def test_scan_reports_and_stores_one_incident(real_pair, tmp_path, cli):
    out, store = tmp_path / "out", tmp_path / "store"
    result = cli("scan", tmp_path, "--config", real_pair, "--json", "--out", out, "--store", store)
    alerts = list(map(json.loads, result.stdout.splitlines()))
    assert [alert["stage"] for alert in alerts] == ["early", "confirmed", "ended"]
    assert len(alerts[-1]["sources"]) == 2 and (out / "alerts.jsonl").read_text() == result.stdout
    (stored,) = map(json.loads, cli("incidents", store, "--json").stdout.splitlines())
    assert stored["place"] == "hall" and stored["has_clip"] and len(stored["alerts"]) == 3


def test_watch_raises_one_incident_while_a_third_camera_is_away(real_pair, rig):
    away = rig.receiver()
    away.status = 503
    with real_pair.open("a") as more:
        more.write(f'[[cameras]]\nname = "three"\nsource = "http://{away.host}/"\nplace = "hall"\n')
    watcher = rig.watch(str(real_pair))
    (ended,) = until(lambda: watcher.alerts("ended"))
    assert [alert["stage"] for alert in watcher.alerts()] == ["early", "confirmed", "ended"]
    assert ended["place"] == "hall" and set(ended["sources"]) == {"one", "two"}
    assert len(watcher.get("incidents", source="one")) == len(watcher.get("incidents", source="two")) == 1
