"""Footage, labels and settings as people really bring them, and the limits."""

import re
import time
import unicodedata
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import betimes
from betimes.config.loading import parse_site
from betimes.config.settings import Site
from betimes.core import limits
from betimes.core.errors import BetimesError, InputError
from betimes.datasets.labels import load_labels
from betimes.kinds.registry import KindRegistry
from betimes.kinds.validation import mistakes_in
from betimes.perception.factory import Perception
from betimes.perception.io.mot import TrackFile
from betimes.pipeline.recordings import Recording
from betimes.pipeline.scanning import find_sources
from betimes.service.cameras.live_camera import LiveCamera
from betimes.service.cameras.messages import Stop
from betimes.video.feed import Feed
from betimes.video.finding import find_videos
from betimes.video.reader import open_video
from betimes.video.sources import Packet, Picture
from tests.support.acting import FALL_ONLY, write_clip
from tests.support.rig import until


def picture(number):
    """A bar whose place gives the frame's number, on enough texture to fill packets."""
    image = np.random.default_rng(number).integers(0, 40, (64, 240, 3), np.uint8)
    image[:, 2 * number : 2 * number + 20] = 255
    return image


def number_of(frame):
    return round(int((frame.image.mean(axis=(0, 2)) > 128).argmax()) * 240 / frame.image.shape[1] / 2)


def encode(file, stamps=range(100), form=None, codec="libx264", images=None, pixel_shape=None, **options):
    with av.open(str(file), "w", format=form) as container:
        stream = container.add_stream(codec, 20, options={"g": "10", **options})
        stream.width, stream.height, stream.pix_fmt = 240, 64, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if pixel_shape:
            stream.codec_context.sample_aspect_ratio = pixel_shape
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray((images or picture)(number), format="bgr24")
            frame.pts, frame.time_base = stamp, Fraction(1, 20)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file


def read(path, rate=None):
    frames, error = [], ""
    try:
        with open_video(path, rate) as video:
            frames.extend(video)
    except InputError as raised:
        error = str(raised)
    return frames, error


def joined(file, *starts):
    parts = [
        encode(file, range(start, start + 50), images=lambda n, at=at: picture(50 * at + n)).read_bytes()
        for at, start in enumerate(starts)
    ]
    file.write_bytes(b"".join(parts))
    return file


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: encode(folder / "Entrée du jardin.MKV", range(72_000, 72_100), "matroska"),
        lambda folder: encode(folder / "reordered.avi"),
        lambda folder: encode(folder / "recorder.264", form="h264"),
        lambda folder: encode(
            folder / "recorder.h265", form="hevc", codec="libx265", **{"x265-params": "log-level=none"}
        ),
        lambda folder: joined(folder / "clock set back.ts", 9000, 0),
        lambda folder: joined(folder / "clock set forward.ts", 0, 72_000),
    ],
)
def test_every_frame_comes_at_its_time_whatever_the_timestamps(tmp_path, make):
    make(tmp_path)
    (tmp_path / "Thumbs.db").write_text("x")
    frames, error = read(*find_videos(str(tmp_path)))
    assert (error, list(map(number_of, frames))) == ("", list(range(100)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(100) / 20, abs=0.002)


def test_a_recording_that_starts_between_key_frames(tmp_path):
    whole = encode(tmp_path / "a.h264").read_bytes()
    (tmp_path / "a.h264").write_bytes(whole[len(whole) // 4 :])
    frames, error = read(tmp_path / "a.h264", rate=10)
    assert (error, number_of(frames[-1]), frames[1].time) == ("", 99, 0.1)


def test_interlaced_fields_and_wide_pixels(tmp_path):
    def combed(number):
        image = picture(number)
        image[1::2] = picture(number + 5)[1::2]
        return image

    frames, _ = read(
        encode(tmp_path / "a.mp4", range(5), images=combed, pixel_shape=Fraction(3, 2), flags="+ildct")
    )
    assert frames[0].image.shape == (64, 360, 3)
    assert np.abs(np.diff(frames[0].image[:, 2:12].astype(int), axis=0)).mean() < 20


def test_numbered_pictures_are_one_video_in_the_order_of_their_numbers(tmp_path):
    (folder := tmp_path / "caméra 1").mkdir()
    for number in {*range(1, 13)} - {7}:
        cv2.imencode(".png", picture(number)[:63, :239])[1].tofile(folder / f"cam0-{number}.PNG")
    (folder / "cam0-4.PNG").write_text("damaged")
    (folder / "cover.jpg").write_text("stray")
    (folder / "notes.txt").write_text("stray")
    frames, error = read(*find_sources(str(tmp_path), Recording(rate=10)), rate=10)
    assert [(round(10 * f.time) + 1, number_of(f)) for f in frames] == [
        (n, n) for n in (1, 2, 3, 5, 6, *range(8, 13))
    ]
    assert "unreadable from 0.2 s to 0.4 s" in error


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
@pytest.mark.parametrize("filling", [bytes, np.random.default_rng(0).bytes])
def test_damage_is_gone_round_and_named(tmp_path, name, filling):
    content = bytearray(encode(file := tmp_path / name).read_bytes())
    start, length = len(content) * 4 // 10, len(content) // 7
    content[start : start + length] = filling(length)
    file.write_bytes(content)
    frames, error = read(file)
    assert len(frames) > 55 and number_of(frames[-1]) == 99
    first, last = map(float, re.search(r"unreadable from (\S+) s to (\S+) s", error).groups())
    assert 1.2 < first < 2.3 and first < last < 3.6


def test_a_fall_after_the_damage_is_found(cli, tmp_path, any_fall):
    content = bytearray(any_fall.read_bytes())
    content[len(content) // 5 : len(content) // 5 + 1500] = bytes(1500)
    (tmp_path / "a.mp4").write_bytes(content)
    result = cli("scan", tmp_path / "a.mp4", "--json")
    assert (result.returncode, result.stdout.count('"confirmed"')) == (
        1,
        1,
    ) and "unreadable from" in result.stderr


def test_labels_find_files_as_windows_would(tmp_path):
    file = write_clip(tmp_path / "Clips" / unicodedata.normalize("NFD", "Séjour.MP4"), [picture(0)])
    (tmp_path / "labels.csv").write_text("sep=;\nVIDEO;Label\nclips\\séjour.mp4;fall\n")
    assert [clip.path for clip in load_labels(tmp_path)] == [file]


def test_settings_in_any_letter_case():
    clean = '[[cameras]]\nname = "Hall"\n[cameras.behaviours.fall]\nfloor_seconds = 60\n'
    assert parse_site(clean.title().replace("\n", "\r\n")) == parse_site(clean)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('source = "C:\\Users\\hall.mp4"', "single quotes"),
        ('source = "clips\\test.mp4"', "single quotes"),
        ("behaviours.fall.sensitivity = 0,6", "with a point"),
        ("behaviours.fall.floor_seconds = 1:02.5", "in seconds"),
        ("name = “hall”", "straight quotes"),
        ("Settings for ward 3", "with #"),
    ],
)
def test_an_ambiguous_setting_is_told_its_cause(line, cause):
    assert cause in parse_site(f"[[cameras]]\n{line}\n")[1][0]


def test_each_limit_refuses_clearly(tmp_path, monkeypatch):
    rows = {"crowd": [f"1,{id},0,0,5,9" for id in range(limits.PEOPLE + 1)], "long": ["1e12,1,0,0,5,9"]}
    for name, lines in rows.items():
        (tmp_path / f"{name}.txt").write_text("\n".join(lines))
        with pytest.raises(InputError, match="over the limit"):
            TrackFile(tmp_path / f"{name}.txt", 25)
    with (tmp_path / "labels.csv").open("wb") as huge:
        huge.truncate(limits.TEXT_BYTES + 1)
    with pytest.raises(BetimesError, match="over the limit of 256 MB"):
        load_labels(tmp_path)
    site, _ = parse_site(f'[[rules]]\nname = "deep"\nwhen = "{"not " * 50}fall(person)"')
    assert "levels of nesting" in next(mistakes_in(KindRegistry(site=site)))
    monkeypatch.setattr(limits, "FRAME_PIXELS", 10_000)
    with pytest.raises(InputError, match="240 x 64 are over the limit"):
        list(betimes.scan(encode(tmp_path / "a.mp4", range(2))))


def test_a_live_camera_past_a_limit_is_degraded_and_keeps_running(monkeypatch):
    class Large:
        has_end = False

        def packets(self):
            for number in range(100):
                time.sleep(0.05)
                yield Packet(True, [Picture(number / 20, picture(number))].copy)

    monkeypatch.setattr(limits, "FRAME_PIXELS", 10_000)
    camera = LiveCamera(FALL_ONLY, Perception.find(), Feed(Large()), Site(), lambda news: None)
    camera.start([])
    until(lambda: sum(camera.status.ages.values()) > 5)
    assert camera.status.problem.startswith("degraded: frames of 240 x 64") and not camera.status.faults
    camera.send(Stop())
    until(lambda: not camera.status.is_running)


def test_names_like_html_or_paths_stay_text_in_reports_and_file_names(cli, tmp_path):
    name = "<img src=x>"
    write_clip(tmp_path / f"{name}.mp4", [picture(0)] * 3)
    zone = '[[cameras.zones]]\nname = "a"\nkind = "plain"\npoints = [[0, 0], [1, 0], [1, 1]]'
    (tmp_path / "site.toml").write_text(f'[[cameras]]\nname = "../../{name}"\n{zone}')
    assert cli("check", "site.toml", "--out", "out", cwd=tmp_path).returncode == 0
    assert cli("scan", f"{name}.mp4", "--config", "site.toml", "--out", "out", cwd=tmp_path).returncode == 0
    assert [re.fullmatch(r"[\w-]+", file.stem) is not None for file in tmp_path.glob("out/*.png")] == [True]
    assert name not in (tmp_path / "out/report.html").read_text()
