"""What months of watching bring: gaps, failing cameras, long waits and false alarms."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from betimes.core.types import Frame
from betimes.features.body.descent import DESCENT
from betimes.kinds.shipped import shipped_model
from betimes.perception.factory import Perception
from betimes.perception.io.observations import load_observations
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.plan import RunOptions, SiteSettings, build_plan
from betimes.pipeline.site_models import SiteModelHistory
from betimes.service.cameras.health import Patience, ViewHealth
from betimes.service.storage.records import TRACKS, Query
from betimes.service.storage.store import Store
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import PRONE, SIT_ON_FLOOR, STAND
from betimes.training.fall.correction import FalseAlarm, correct
from betimes.training.fall.references import shipped_references
from betimes.training.series import measure
from tests.support.acting import FALL, FALL_ONLY, GET_UP, act, alerts_of, draw_clip, moved, story
from tests.support.rig import images_of


def noisy(image, seed):
    return cv2.add(image, np.random.default_rng(seed).integers(0, 6, image.shape, np.uint8))


def test_someone_who_lies_still_for_ten_minutes_is_one_open_incident(any_fall):
    images = images_of(any_fall)
    frames = [Frame(number / 25, image) for number, image in enumerate(images)]
    lying = [noisy(images[-1], seed) for seed in range(7)]
    frames += [Frame(frames[-1].time + 0.8 * number, lying[number % 7]) for number in range(1, 751)]
    frames += [Frame(frames[-1].time + (1 + number) / 25, image) for number, image in enumerate(images[::-1])]
    alerts = alerts_of(map(Perception.find().new_tracker().update, frames), build_plan())
    assert story(alerts) == ["early", "confirmed", "recovered"] and alerts[-1].time > 612


@pytest.mark.parametrize("gap", [1.1, 2.0, 2.9, 10])
def test_going_down_during_a_gap_is_no_fall(gap):
    before, after = act([Move(STAND, 2.0)]), act([Move(PRONE, 0.5), Move(PRONE, 7.0)])
    after = [replace(seen, time=seen.time - 2 + before[-1].time + gap) for seen in after if seen.time >= 2]
    assert alerts_of(before + after) == []


def test_an_incident_is_resumed_at_another_size_and_ends_when_they_get_up():
    scene, first = act(FALL + GET_UP), CameraPipeline("camera", FALL_ONLY)
    for seen in (seen for seen in scene if seen.time < 5):
        first.judge(seen)
    ((opened, _),) = first.snapshot()
    later, second = (
        [seen for seen in moved(scene, id=7, scale=2.5) if seen.time > 5],
        CameraPipeline("camera", FALL_ONLY),
    )
    assert not second.restore(first.snapshot(), 5, later[0].size).alerts
    (alert,) = [alert for seen in later for alert in second.judge(seen).alerts]
    assert (alert.id, alert.reason, alert.tracks) == (opened.id, "recovered", (7,)) and alert.time > 8


def captioned(image, number):
    return cv2.putText(
        image.copy(), f"2026-03-01 {number}", (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2
    )


@pytest.mark.parametrize(
    ("flaw", "rate", "alter"),
    [
        (None, 10, noisy),
        (None, 5, lambda image, n: noisy(image // 4, n)),
        (None, 2, noisy),
        ("too slow", 2, lambda image, n: np.roll(noisy(image, n), 40 * n, 1)),
        ("frozen", 10, captioned),
        ("frozen", 10, lambda image, n: noisy(image, n % 20)),
        ("too dark", 10, lambda image, n: captioned(noisy(image // 20, n), n)),
        ("covered", 10, lambda image, n: captioned(noisy(cv2.blur(image, (image.shape[1] // 2,) * 2), n), n)),
    ],
)
def test_a_camera_that_cannot_see_is_no_quiet_room(any_fall, flaw, rate, alter):
    room, sight = images_of(any_fall)[0], ViewHealth(0.0, patience=5)
    for number in range(15 * rate):
        sight.note(Frame(0, alter(room, number)), number / rate)
    assert (sight.flaw(15.0), sight.flaw(20.0)) == (flaw, "no picture")


def test_a_flapping_camera_is_one_trouble_and_a_brief_drop_is_none():
    def troubles(is_down):
        patience = Patience(60, 0)
        states = [bool(patience.update("no picture" * is_down(second), second)) for second in range(3000)]
        return np.count_nonzero(np.diff(states))

    assert troubles(lambda second: second % 600 < 30) == 0
    assert troubles(lambda second: second % 30 < 25) == 1
    assert troubles(lambda second: second < 600) == 2


def test_a_real_fall_marked_as_false_cannot_be_learned():
    falls = shipped_references()
    marked = [FalseAlarm([fall], 0.5) for fall in falls[5::32]]
    result = correct(shipped_model(), marked, [fall for at, fall in enumerate(falls) if at % 32 != 5])
    assert result.falls > 130 and len(result.refused) >= 4 and not result.lost
    assert not correct(shipped_model(), marked, []).refused  # only the references save them


def test_a_mark_that_would_silence_a_held_fall_is_refused(cli, demo_video, tmp_path):
    videos, folder = [shutil.copy(demo_video, tmp_path / f"{n}.mp4") for n in "ab"], tmp_path / "store"
    cli("scan", *videos, "--store", folder)
    store = Store(folder)
    marked, held = store.find(Query())
    marked.is_false_alarm = held.is_held = True
    store.save(marked)
    store.save(held)
    result = cli("learn", folder)
    assert result.returncode == 1 and "nothing was changed" in result.stderr
    assert SiteModelHistory(folder).model() is None


@pytest.fixture(params=["drawn", "real"])
def going_down(request, tmp_path):
    if request.param == "real":
        return request.getfixturevalue("data") / "falls/urfall/adl-20.mp4"
    return draw_clip(
        tmp_path / "sit.mp4",
        [Move(SIT_ON_FLOOR, 1.2), Move(SIT_ON_FLOOR, 2.5), Move(STAND, 1), Move(STAND, 1)],
    )


def test_a_false_alarm_is_learned_in_one_command_and_undone(cli, going_down, tmp_path):
    (settings := tmp_path / "site.toml").write_text("behaviours.fall.sensitivity = 1")
    folder = tmp_path / "site-store"
    cli("scan", going_down, "--config", settings, "--store", folder)
    assert "Nothing to learn" in cli("learn", settings).stdout
    store = Store(folder)
    (incident,) = store.find(Query())
    incident.is_false_alarm = True
    store.save(incident)
    assert "3 of 3" in cli("learn", settings, "--dry-run").stdout and not SiteModelHistory(folder).model()
    assert "1 of 1 false alarms silenced" in cli("learn", settings).stdout
    learned = build_plan(SiteSettings(store_folder=folder), RunOptions(["fall"]))
    seen = load_observations(store.path(incident.id, TRACKS))
    assert measure(seen, DESCENT) and "confirmed" not in story(alerts_of(seen, learned))
    assert "confirmed" in story(alerts_of(act(FALL), learned))
    assert cli("learn", settings, "--undo").returncode == 0 and SiteModelHistory(folder).model() is None
    assert cli("learn", settings, "--undo").returncode == 2
