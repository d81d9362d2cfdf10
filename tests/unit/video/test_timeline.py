"""When a recording began, and which recordings are one."""

from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from betimes.video.start_times import stamp_of
from betimes.video.timeline import Segment, gaps_in, runs_of

PARIS = ZoneInfo("Europe/Paris")
LOCAL = datetime(2026, 3, 1, 22, 10, 5, tzinfo=PARIS).timestamp()


@pytest.mark.parametrize(
    ("path", "camera", "pattern"),
    [
        ("2026-03-01/21/hall/10.05.mp4", "hall", ""),
        ("hall_20260301T211005Z.mkv", "hall", ""),
        ("ch01_20260301221005.mp4", "ch01", ""),
        ("Back door 2026-03-01 22-10-05.mp4", "Back door", ""),
        ("NVR_ch3_main_20260301221005_20260301222005.dav", "NVR_ch3_main", ""),
        ("VID_20260301_221005123.mp4", "VID", ""),
        ("2026-03-01_22.10.05.ts", "", ""),
        ("2026/03/01/221005.mp4", "", ""),
        ("2026-03-01/001/dav/22/22.10.05-22.15.00[M][0@0][0].dav", "", ""),
        ("yard 1.3.26 22h10m05.avi", "yard", "%d.%m.%y %Hh%Mm%S"),
    ],
)
def test_a_path_gives_its_time_and_camera(path, camera, pattern):
    assert stamp_of(Path("/site", path), pattern, PARIS)[:2] == (LOCAL, camera)


@pytest.mark.parametrize(
    "path", ["fall-20.mp4", "20261301221005.mp4", "2026-03-01/clip.mp4", "120260301221005.mp4"]
)
def test_no_time_is_invented(path):
    assert stamp_of(Path("/site", path)) is None


def test_a_camera_is_one_series_through_midnight_and_two_cameras_are_two():
    def series(path):
        return stamp_of(Path("/site", path), zone=UTC).series

    assert series("2026-03-01/23/hall/59.50.mp4") == series("2026-03-02/00/hall/00.00.mp4")
    assert series("2026-03-01/a_20260301235950.mp4") == series("2026-03-02/a_20260302000000.mp4")
    for pair in (
        ("2026-03-01/23/a/59.50.mp4", "2026-03-01/23/b/59.50.mp4"),
        ("a/20260301_221000.mp4", "b/20260301_221000.mp4"),
        ("20260301_221000_ch1.mp4", "20260301_221000_ch2.mp4"),
        ("2026-03-01/001/22.10.05.dav", "2026-03-01/002/22.10.05.dav"),
        ("2026-03-01/a_221005.mp4", "2026-03-01/b_221005.mp4"),
    ):
        assert series(pair[0]) != series(pair[1]), pair


@given(st.lists(st.sampled_from([0, 0, 1, -1, 30]), max_size=12), st.randoms())
def test_runs_break_just_at_gaps_and_keep_to_the_clock(pauses, chance):
    segments, start = [Segment("0", 1e9, 10)], 1e9
    for number, pause in enumerate(pauses, 1):
        segments.append(Segment(str(number), start := start + 10 + pause, 10))
    chance.shuffle(segments)
    runs = runs_of(segments)
    assert len(runs) == 1 + pauses.count(30) == 1 + len(list(gaps_in(runs)))
    assert all(abs(run.start + each.offset - each.start) < 2.5 for run in runs for each in run.segments)
