"""Cameras that are awkward to read: slow key frames, wrong clocks, stills, and logins."""

import hashlib
import re
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from betimes.video import feed, sources
from betimes.video.feed import Feed, FeedConfig
from betimes.video.sources import Packet, Picture, open_source
from tests.support.rig import Scene, serve, until

IMAGE = np.full((120, 160, 3), 128, np.uint8)


class Paced:
    has_end = False

    def __init__(self, stamp_step=0.02, first_key=0):
        self._step, self._first_key = stamp_step, first_key

    def packets(self):
        began = time.monotonic()
        for number in count():
            time.sleep(max(began + number * 0.02 - time.monotonic(), 0))
            yield Packet(number >= self._first_key, [Picture(number * self._step, IMAGE)].copy)


@pytest.fixture
def started(rig):
    def start(source):
        made = Feed(open_source(source, Path()) if isinstance(source, str) else source)
        made.start()
        rig.callback(made.stop)
        return made

    return start


@pytest.mark.parametrize("stamp_step", [0.01, 0.04])
def test_timestamps_that_run_at_another_pace_are_corrected(started, stamp_step):
    camera, arrivals = started(Paced(stamp_step)), []
    while not arrivals or arrivals[-1].at - arrivals[0].at < 7:
        arrivals.append(camera.next(5))
    first, *_, last = (each for each in arrivals if each.at - arrivals[0].at > 5)
    assert (last.frame.time - first.frame.time) / (last.at - first.at) == pytest.approx(1, abs=0.2)


def test_a_late_key_frame_is_waited_for_with_advice(started, monkeypatch):
    monkeypatch.setattr(feed, "_CONFIG", FeedConfig(undecodable_seconds=0.7, key_seconds=0.2))
    camera = started(Paced(first_key=75))
    assert "smart" in until(lambda: camera.problem)
    assert camera.next(20) and (camera.connections, camera.failures, camera.problem) == (1, 0, None)


def test_a_camera_of_single_pictures_is_polled(rig, started):
    cv2.imwrite(str(rig.folder / "still.jpg"), IMAGE)
    camera = started(f"http://{rig.files(rig.folder).host}/still.jpg")
    assert all(camera.next(10) for _ in range(20)) and (camera.connections, camera.failures) == (1, 0)


def test_a_wrong_password_is_not_tried_again_and_again(rig, started, monkeypatch):
    monkeypatch.setattr(
        feed, "_CONFIG", FeedConfig(first_retry=0.01, last_retry=0.01, login_retries=(0.1, 120))
    )
    server = rig.receiver(Scene(IMAGE), "admin:right")
    camera = started(f"http://admin:wrong@{server.host}/")
    until(lambda: camera.failures == 2)
    time.sleep(1)
    assert "password" in camera.problem and len(list(filter(None, server.logins))) == 2


def test_a_sha256_digest_is_answered(rig, started):
    def sha(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            given = dict(re.findall(r'(\w+)="?([^",]+)', self.headers.get("authorization", "")))
            signed = sha("admin", "c", "pw"), "n", given.get("nc", ""), given.get("cnonce", ""), "auth"
            is_right = given.get("response") == sha(*signed, sha("GET", self.path))
            self.send_response(200 if is_right else 401)
            self.send_header("www-authenticate", 'Digest realm="c", nonce="n", qop="auth", algorithm=SHA-256')
            self.end_headers()
            self.wfile.write(cv2.imencode(".jpg", IMAGE)[1].tobytes() if is_right else b"")

    server = serve(Handler)
    rig.callback(server.shutdown)
    assert started(f"http://admin:pw@127.0.0.1:{server.server_port}/still").next(20)


def test_a_webcam_with_no_new_frame_yet_is_still_connected():
    class Webcam:
        answers = iter([None, None, "frame"])

        def demux(self):
            if not (packet := next(self.answers)):
                raise av.error.BlockingIOError(11, "Resource temporarily unavailable")
            yield packet

    with closing(sources._waiting_for(Webcam())) as packets:
        assert list(packets) == ["frame"]


def test_a_reader_that_falls_behind_gets_frames_late_but_with_no_hole(started):
    camera = started(Paced())
    arrivals = [camera.next(5)]
    time.sleep(3)
    while arrivals[-1].frame.time < 3:
        arrivals.append(camera.next(5))
    steps = np.diff([each.frame.time for each in arrivals])
    assert np.median(steps) >= 0.06 and steps.max() < 0.6 and camera.skipped > 80


def test_a_reader_that_is_too_far_behind_skips_ahead(started, monkeypatch):
    monkeypatch.setattr(feed, "_CONFIG", FeedConfig(behind_seconds=0.5))
    camera = started(Paced())
    camera.next(5)
    time.sleep(2)
    assert camera.next(5).frame.time > 1.3
