import av
import cv2
import numpy as np
import pytest

from betimes.core.errors import InputError
from betimes.core.types import Frame
from betimes.video.finding import find_videos
from betimes.video.reader import VideoFile
from betimes.video.sources import open_source
from betimes.video.writer import ClipWriter
from tests.support.acting import write_clip


def frames_of(file):
    with VideoFile(file) as video:
        return list(video)


def test_uneven_timestamps_and_odd_sizes_survive(tmp_path):
    times = [0, 0.04, 0.3, 0.31, 1.5]
    with ClipWriter(tmp_path / "a.mp4") as writer:
        for time in times:
            writer.write(Frame(time, np.zeros((33, 47, 3), np.uint8)))
    assert [frame.time for frame in frames_of(tmp_path / "a.mp4")] == pytest.approx(times, abs=1e-3)


def test_every_format_is_read_in_order(data):
    files = find_videos(str(data / "formats"))
    assert len(files) == 12
    for file in files:
        with VideoFile(file) as video:
            times = [frame.time for frame in video]
        assert times[0] == 0 and (np.diff(times) > 0).all(), file


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_is_applied_as_opencv_applies_it(data, degrees):
    file = data / f"formats/video_{degrees}.mov"
    capture = cv2.VideoCapture(str(file))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    with VideoFile(file) as video:
        assert np.abs(capture.read()[1].astype(int) - next(iter(video)).image).mean() < 5


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_tags_that_are_not_utf8_do_no_harm(tmp_path, rig, suffix):
    file = tmp_path / f"tagged.{suffix}"
    with av.open(str(file), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=32, height=32)
        container.metadata["title"] = stream.metadata["title"] = "Entr#e"
        for _ in range(5):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        container.mux(stream.encode())
    assert b"Entr#e" in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(b"Entr#e", "Entrée".encode("latin-1")))
    assert len(frames_of(file)) == 5
    packets = open_source(f"http://{rig.files(tmp_path).host}/{file.name}", tmp_path).packets()
    assert next(packets).decode()[0].pixels.size == (32, 32)


def write_audio(file):
    with av.open(str(file), "w") as container:
        stream = container.add_stream("aac", rate=8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), format="fltp", layout="mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda file, _: None, "no such file"),
        (lambda file, _: file.write_bytes(b""), "empty"),
        (lambda file, _: file.write_text("Minutes of the meeting\n" * 50), "not a video"),
        (lambda file, _: write_audio(file), "audio only"),
        (lambda file, whole: file.write_bytes(whole[: len(whole) // 2]), "truncated"),
        (lambda file, whole: file.write_bytes(whole[:200]), "truncated"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, demo_video, make, cause):
    make(tmp_path / "bad.mp4", demo_video.read_bytes())
    with pytest.raises(InputError, match=f"bad.mp4: .*{cause}"):
        frames_of(tmp_path / "bad.mp4")


def test_a_folder_gives_its_videos_and_not_our_own_output(tmp_path):
    for name in ("b/Hall.MP4", "a.mp4", "a.annotated.mp4", "._a.mp4"):
        write_clip(tmp_path / name, [np.zeros((16, 16, 3), np.uint8)])
    (tmp_path / "notes.txt").write_text("x")
    assert find_videos(str(tmp_path)) == [str(tmp_path / "a.mp4"), str(tmp_path / "b/Hall.MP4")]
