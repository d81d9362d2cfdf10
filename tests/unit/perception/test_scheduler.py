"""Work is spent only where something may be starting. These count runs, and time nothing."""

import json
import os
import subprocess
import sys
import threading
from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import betimes
from betimes.config.settings import Camera, Zone
from betimes.core.types import Frame
from betimes.perception.factory import Perception
from betimes.perception.models.runtime import Network
from betimes.perception.preprocess.change_detection import ChangeDetector
from betimes.perception.preprocess.masks import Masks
from betimes.pipeline.plan import build_plan
from betimes.service.cameras.cpu_scheduler import CpuScheduler
from betimes.video.decoded import Decoded
from betimes.video.reader import VideoFile
from tests.support.acting import alerts_of, story, write_clip
from tests.support.rig import images_of, until

ROOM = cv2.resize(np.random.default_rng(0).integers(60, 200, (18, 32, 3), np.uint8), (640, 360))


@pytest.fixture
def runs(monkeypatch):
    counts = Counter()

    def count(owner, method):
        plain = getattr(owner, method)
        monkeypatch.setattr(owner, method, lambda *given: counts.update([owner]) or plain(*given))

    count(Network, "__call__")
    count(Decoded, "image")
    return counts


def grainy(image, seed, levels=3):
    return cv2.add(image, np.random.default_rng(seed).integers(0, levels, image.shape, np.uint8))


def test_an_empty_view_is_left_alone_once_it_has_been_searched(tmp_path, runs):
    video = write_clip(tmp_path / "empty.mp4", (grainy(ROOM, seed % 5) for seed in range(300)), rate=5)
    tracker, judged = Perception.find().new_tracker(), 0
    with VideoFile(video) as frames:
        for frame in frames:
            if frame.time < 30:
                tracker.update(frame)
                runs.clear()
            else:
                judged += tracker.update(frame).has_update
    assert runs[Network] == 0 and 0 < runs[Decoded] <= 15 and 30 <= judged <= 45


@pytest.mark.parametrize("is_hurried", [False, True])
def test_a_fall_is_followed_at_every_look_and_the_rest_far_less(any_fall, demo_video, runs, is_hurried):
    tracker, seen, spent = Perception.find().new_tracker(), [], {}
    with VideoFile(any_fall) as frames:
        for frame in frames:
            before = runs[Network]
            seen.append(tracker.update(frame, is_hurried))
            spent[frame.time] = runs[Network] - before
    early, *_ = alerts = alerts_of(seen, build_plan())
    assert story(alerts) == ["early", "confirmed", "input ended"]
    falling = [each for each in seen if 0 <= each.time - early.time < 0.3 and each.flow is not None]
    assert len(falling) == 4 and all(spent[each.time] for each in falling)
    # The pose network may miss the drawn figure as it lands.
    assert sum(each.tracks[0].measured for each in falling) >= (3 if any_fall == demo_video else 4)
    assert runs[Network] < len(seen) / 4


def test_someone_who_potters_at_one_spot_is_analysed_half_as_often(data, runs):
    tracker = Perception.find().new_tracker()
    with VideoFile(data / "home-life/charades-07.mp4") as video:
        seconds = max(tracker.update(frame).time for frame in video)
    assert runs[Decoded] < 11 * seconds  # 15 a second for someone who moves about


def test_a_fall_out_of_a_long_stillness_is_as_early(any_fall):
    images = images_of(any_fall)

    def delay(still_frames):
        frames = [*images[:150], *[images[150]] * still_frames, *images[150:]]
        timed = (Frame(number / 25, image) for number, image in enumerate(frames))
        return alerts_of(map(Perception.find().new_tracker().update, timed))[0].time - still_frames / 25

    assert delay(500) == pytest.approx(delay(0), abs=0.1)


@given(st.integers(0, 620), st.integers(0, 340), st.integers(1, 8))
def test_noise_is_stillness_and_a_small_figure_is_not(x, y, levels):
    stillness, changed = ChangeDetector(), grainy(ROOM, 2, levels)
    assert not stillness.holds(Frame(0, grainy(ROOM, 1, levels)))
    stillness.keep()
    assert stillness.holds(Frame(1, changed))
    changed[y : y + 20, x : x + 20] = 10
    assert not stillness.holds(Frame(2, changed))


def test_a_privacy_mask_hides_its_pixels_from_the_glance_too():
    masks = Masks(Camera(zones=[Zone(name="all", kind="privacy", points=[(0, 0), (1, 0), (1, 1), (0, 1)])]))
    assert ROOM.all() and not masks.blank(Frame(0, ROOM)).thumbnail().any()


def test_whoever_may_be_falling_is_served_first():
    turns, served = CpuScheduler(1), []

    def ask(name):
        with turns.take(name == "falling", {"calm": 0.0, "empty": 0.5, "falling": 1.0}[name]):
            served.append(name)

    with turns.take(False, 0.0):
        for count, name in enumerate(["empty", "calm", "falling"], 1):
            threading.Thread(target=ask, args=(name,)).start()
            until(lambda count=count: len(turns._waiting) == count)
    until(lambda: len(served) == 3)
    assert served == ["falling", "calm", "empty"]


def test_threads_give_the_same_alerts_in_the_same_order(tmp_path, demo_video):
    for name in "abd":
        (tmp_path / f"{name}.mp4").write_bytes(demo_video.read_bytes())
    (tmp_path / "c.mp4").write_text("not a video")

    def scanned(threads):
        alerts = []
        with pytest.raises(betimes.InputError, match="c.mp4"):
            alerts.extend(betimes.scan(tmp_path, threads=threads))
        return alerts

    assert len(alone := scanned(1)) == 9 and scanned(3) == alone


def test_an_unknown_device_is_named_beside_those_there_are(cli, demo_video):
    result = cli("scan", demo_video, env=os.environ | {"BETIMES_DEVICE": "abacus"})
    assert result.returncode == 2 and "ABACUS" in result.stderr and "CPU" in result.stderr


def test_help_loads_no_heavy_library():
    code = "import betimes.cli, json, sys; print(json.dumps(list(sys.modules)))"
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", code])))
    assert "typer" in loaded and loaded.isdisjoint({"numpy", "cv2", "av", "pydantic", "ray", "rich.console"})
