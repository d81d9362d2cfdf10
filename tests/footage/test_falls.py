"""Falls in real footage that need the look, and ordinary life that must stay quiet."""

import json

import numpy as np
import pytest

import betimes
from benchmarks import disturbances
from betimes.core.types import Frame
from betimes.datasets.labels import load_labels
from betimes.datasets.observed import observations_of
from betimes.perception.factory import Perception
from betimes.perception.io.observations import load_observations, save_observations
from betimes.video.reader import VideoFile
from tests.support.acting import alerts_of, confirmed, plan_of
from tests.support.alterations import ALTERATIONS, altered_copy
from tests.support.rig import images_of

pytestmark = pytest.mark.usefixtures("looks")


def kinds_in(video, **options):
    return [alert.kind for alert in confirmed(betimes.scan(video, **options))]


@pytest.fixture(scope="module")
def clip(data):
    return next(clip for clip in load_labels(data / "falls") if clip.name == "le2i/coffee-13.mp4")


@pytest.mark.parametrize(
    "name",
    [
        "grey-mid-fall.mp4",
        "infrared-mid-fall.mp4",
        "resized-mid-fall.ts",
        "slow-after-landing.mp4",
        "half-width.mp4",
    ],
)
def test_a_fall_survives_a_change_in_the_camera(data, name):
    (alert,) = confirmed(betimes.scan(data / "faults" / name))
    assert alert.kind == "fall" and not alert.at_end


@pytest.mark.parametrize(
    "name",
    [
        "faults/cut-after-bending.mp4",
        "home-life/charades-01x.mp4",
        "home-life/charades-06.mp4",
        "falls-homes/le2i-home-41.mp4",
    ],
)
def test_ordinary_life_raises_nothing(data, name):
    assert kinds_in(data / name) == []


@pytest.mark.parametrize("name", ["seq07-hug-040", "seq06-hug-032", "seq08-punch-043"])
def test_a_hug_or_feet_at_the_picture_s_edge_are_nobody_lying(data, name):
    assert kinds_in(data / f"interactions/{name}.mp4", detect="fall") == []


def test_a_track_that_slips_onto_the_shadow_of_someone_leaving_has_not_dropped_from_sight(data):
    perception = Perception.find(needs=frozenset({"person", "looks", "object", "vehicle"}))
    with VideoFile(data / "street/one-by-one.mp4") as video:
        seen = observations_of((frame for frame in video if frame.time < 48), perception)
    assert confirmed(alerts_of(seen)) == []


def test_runners_who_leave_by_the_edge_have_not_fallen(data):
    assert kinds_in(data / "crowd/scene2-run-1.mp4", detect="fall") == []


def test_a_fall_that_the_skeleton_misses_is_seen_and_its_looks_are_stored(data, tmp_path):
    with VideoFile(data / "falls-homes/le2i-home-24.mp4") as video:
        save_observations(observations_of(video, Perception.find()), tmp_path / "seen.npz")
    (alert,) = confirmed(alerts_of(load_observations(tmp_path / "seen.npz")))
    assert alert.why.startswith("seen lying on the floor")


@pytest.mark.parametrize("name", ["backwards", "light", "knock", "cut"])
def test_a_disturbance_is_silent(clip, name):
    assert confirmed(disturbances.alerts_for(name, clip)) == []


@pytest.mark.parametrize("name", ["le2i/coffee-13.mp4", "urfall/fall-17.mp4"])
def test_a_fall_during_a_stall_of_the_camera_is_found_just_after_it(data, name):
    stalled = next(each for each in load_labels(data / "falls") if each.name == name)
    (alert,) = confirmed(disturbances.alerts_for("gap", stalled))
    assert "while frames were missing" in alert.why


def test_someone_already_down_at_the_start_is_found(clip):
    (alert,) = confirmed(disturbances.alerts_for("already_down", clip))
    assert (alert.kind, alert.why) == ("fall", "found on the floor")


def test_someone_slumped_sitting_on_the_floor_is_found_at_the_default_time(data):
    images = images_of(data / "home-life/charades-06.mp4")
    with VideoFile(data / "home-life/charades-06.mp4") as video:
        played = [Frame(number / video.rate, image) for number, image in enumerate(images)]
    held = (Frame(time, images[-1]) for time in np.arange(played[-1].time + 0.5, 150, 0.5))
    (alert,) = confirmed(alerts_of(observations_of([*played, *held], Perception.find())))
    assert alert.why == "found on the floor" and alert.time > 115


def test_falls_from_straight_above_are_found_one_by_one(data):
    alerts = confirmed(betimes.scan(data / "falls-ceiling/ceiling-3.mp4", "fall"))
    (clip,) = (each for each in load_labels(data / "falls-ceiling") if each.name == "ceiling-3.mp4")
    found = [sum(e.span[0] < alert.time < e.span[1] + 3 for alert in alerts) for e in clip.events]
    assert found.count(1) == len(alerts) >= 4


@pytest.mark.parametrize("name", ["grey, dim, noisy", "black borders", "rotation metadata", "5 fps"])
def test_a_fall_is_found_in_an_altered_copy(data, tmp_path, name):
    copy = altered_copy(data / "falls/urfall/fall-03.mp4", tmp_path / "copy.mp4", ALTERATIONS[name], 10)
    assert kinds_in(copy) == ["fall"]


def test_one_person_has_one_track_and_their_own_loitering_time(data, tmp_path):
    with VideoFile(data / "street/one-by-one.mp4") as video:
        seen = observations_of((frame for frame in video if frame.time < 42), Perception.find())
    assert max(len(each.tracks) for each in seen if 9 < each.time < 19) == 1
    (alert,) = confirmed(alerts_of(seen, plan_of("behaviours.loitering.seconds = 15", "loitering")))
    assert alert.time > 23.8 + 14  # the woman before him left after 14 s


def test_why_names_what_blocked_an_alert(cli, data):
    result = cli("why", data / "falls-homes/le2i-home-41.mp4", "--from", "7", "--to", "0:09", "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert all(7 <= row["time"] <= 9 for row in rows)
    assert any(row["seen"].startswith("a look: seated") for row in rows)
    assert {"fall": "a look found them off the floor"} in [row["blocked"] for row in rows]
