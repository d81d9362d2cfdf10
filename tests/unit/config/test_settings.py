import json
import re
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import betimes
from betimes.config.hours import Hours
from betimes.config.loading import parse_site
from betimes.perception.io.mot import TrackFile
from betimes.pipeline.planner import Planner
from betimes.video.reader import VideoFile
from tests.support.acting import write_clip

(MANUAL,) = re.findall(
    r"```toml\n(.*?)```", (Path(__file__).parents[3] / "docs/settings.md").read_text("utf-8"), re.DOTALL
)


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.toml").write_bytes(b"\xef\xbb\xbf" + MANUAL.replace("\n", "\r\n").encode())
    return tmp_path / "site.toml"


def test_each_file_gets_its_own_camera_and_kinds(site):
    planner = Planner(site)
    assert list(planner.plan(str(site.parent / "lounge/monday.mp4")).kinds) == ["fall"]
    yard = planner.plan(str(site.parent / "yard-1.mp4"))
    assert list(yard.kinds) == ["fall", "assault", "snatch", "scatter", "trespass", "loitering"]
    assert yard.kinds["fall"].confirmed.threshold == pytest.approx(0.354, abs=1e-3)
    with pytest.raises(betimes.BetimesError, match="--camera: lounge, yard"):
        planner.plan("other.mp4")
    with pytest.raises(betimes.BetimesError, match="trespass needs a zone or line"):
        Planner(site, detect=["trespass"], camera="lounge").plan("other.mp4")


def test_check_lists_every_mistake_at_once(cli, site):
    text = (
        MANUAL
        + '[[rules]]\nname = "r"\nwhen = "sped(person) is running and person in \'bicycle shead\'"\nfro = 2'
    )
    for right, wrong in [
        ("sensitivity", "sensitivty"),
        ('["fall"]', '["fal"]'),
        ('"rest"', '"rets"'),
        ("[0.6, 0.2]", "[600, 200]"),
        ("direction", "directon"),
        ("sat,sun", "sat,snu"),
        ("seconds", "secs"),
    ]:
        text = text.replace(right, wrong, 1)
    site.write_text(text)
    result = cli("check", site)
    assert result.returncode == 2
    expected = [
        "camera 'yard', line 'gate', directon: unknown key 'directon'; did you mean 'direction'?",
        "rule 'r', fro: unknown key 'fro'; did you mean 'for'?",
        "camera 'lounge', zone 'sofa', kind: unknown kind 'rets'; did you mean 'rest'?",
        "camera 'lounge', zone 'television', points: 600 is not between 0 and 1",
        "'snu' is not a day",
        "unknown cue 'sped'; did you mean 'speed'?",
        "unknown zone 'bicycle shead'; did you mean 'bicycle shed'?",
        "unknown key 'sensitivty'; did you mean 'sensitivity'?",
        "camera 'lounge': unknown kind 'fal'; did you mean 'fall'?",
        "unknown key 'secs'; did you mean 'seconds'?",
    ]
    assert [words for words in expected if words not in result.stderr] == []
    assert len(result.stderr.splitlines()) == len(expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[cameras]\n", "not TOML"),
        ("format = 2", "newer Betimes"),
        ('[[cameras]]\nzones = [{name="z", kind="rest", points=[[0,0],[1,1],[1,0],[0,1]]}]', "sides cross"),
        ('[[cameras]]\nlines = [{name="l", points=[[0,0.5],[1,0.5]], direction="left"}]', "along this line"),
        ('[[cameras]]\nname = "a"\n[[cameras]]\nname = "a"', "more than one camera"),
        (
            '[[rules]]\nname = "a"\nwhen = "b(person)"\n[[rules]]\nname = "b"\nwhen = "a(person)"',
            "in a circle",
        ),
        ('[[rules]]\nname = "a"', "steps: is missing"),
    ],
)
def test_other_mistakes(site, text, words):
    site.write_text(text)
    with pytest.raises(betimes.BetimesError, match=words):
        Planner(site)


@given(
    st.sets(st.integers(0, MANUAL.count("\n")), max_size=4),
    st.sampled_from(["", "x = 1", "name = 3", "points = 1", "zones = [1]"]),
)
def test_any_damage_is_reported_without_a_crash(lines, text):
    damaged = "\n".join(text if number in lines else line for number, line in enumerate(MANUAL.split("\n")))
    parsed, mistakes = parse_site(damaged)
    assert mistakes or parsed.cameras


def test_check_draws_the_zones_on_a_frame_with_the_private_part_black(cli, site):
    write_clip(site.parent / "yard-1.mp4", [np.full((360, 640, 3), 200, np.uint8)])
    result = cli("check", site, "--out", site.parent / "out")
    assert result.returncode == 0 and "no mistakes" in result.stdout
    drawn = cv2.imread(str(site.parent / "out/2-yard.png"))
    assert (
        drawn[100, 60].tolist() == [0, 0, 0]
        and drawn[100, 250].min() > 190
        and drawn[280, 319, 2] > 2 * drawn[280, 319, 0]
    )


def test_a_privacy_mask_hides_its_pixels_from_perception_and_outputs(cli, demo_video, tmp_path):
    (tmp_path / "s.toml").write_text(
        '[[cameras]]\nzones = [{name="p", kind="privacy", points=[[0,0],[1,0],[1,0.9],[0,0.9]]}]'
    )
    result = cli("scan", demo_video, "--config", tmp_path / "s.toml", "--json", "--out", tmp_path)
    assert (result.returncode, result.stdout) == (0, "")
    (tmp_path / "labels.csv").write_text(f"video,label\n{demo_video},fall")
    scored = cli("evaluate", tmp_path / "labels.csv", "--config", tmp_path / "s.toml", "--json")
    assert json.loads(scored.stdout)["kinds"]["fall"]["early"]["found"] == 0
    with VideoFile(tmp_path / "demo.annotated.mp4") as video:
        assert max(frame.image[40:310, 10:630].max() for frame in video) < 20


@pytest.mark.parametrize(
    ("text", "inside", "outside"),  # the 2nd of March 2026 is a Monday
    [
        ("mon-fri 18:00-07:00", ["02T18:00", "07T06:59"], ["02T06:00", "03T07:00", "07T19:00"]),
        ("Sat, Sunday", ["07T00:00", "08T23:59"], ["02T00:00"]),
        ("9:00 - 17:00", ["08T09:00"], ["08T17:00"]),
        ("fri-mon", ["02T12:00", "08T12:00"], ["03T12:00"]),
    ],
)
def test_hours(text, inside, outside):
    assert [
        m for m in inside + outside if datetime.fromisoformat(f"2026-03-{m}") in Hours.parse(text)
    ] == inside


CROSSING = "".join(f"{frame},7,{300 + 5 * frame},200,20,50,0.9,-1,-1,-1\n" for frame in range(1, 80))
GATE = '[[cameras]]\nlines = [{name = "gate", points = [[0.5, 0], [0.5, 1]]}]'


def test_a_track_file_drives_the_behaviours_and_is_drawn(cli, tmp_path):
    (tmp_path / "t.txt").write_text(CROSSING)
    (tmp_path / "s.toml").write_text(GATE)
    scan = "scan", tmp_path / "t.txt", "--config", tmp_path / "s.toml", "--json"
    assert "--fps" in cli(*scan).stderr and "--size" in cli(*scan, "--fps", 10).stderr
    result = cli(*scan, "--fps", 10, "--size", "1000x500", "--out", tmp_path / "out")
    alert = json.loads(result.stdout.splitlines()[1])
    assert (alert["kind"], alert["stage"], alert["time"], alert["tracks"]) == (
        "trespass",
        "confirmed",
        3.8,
        [7],
    )
    assert "person crosses gate" in (tmp_path / "out/report.html").read_text()


def test_ground_truth_keeps_only_people_and_reads_its_sequence(tmp_path):
    (tmp_path / "gt").mkdir()
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=5\nimWidth=64\nimHeight=48\n")
    (tmp_path / "gt/gt.txt").write_text(
        "frame,id,x,y,w,h\r\n3,1,0,0,5,9,1,1,1\r\n1,2,0,0,5,9,1,2,1\r\n1,3,0,0,5,9,0,1,1\r\n\r\n"
    )
    seen = [(o.time, o.size, [track.id for track in o.tracks]) for o in TrackFile(tmp_path / "gt/gt.txt")]
    assert seen == [(0, (64, 48), []), (0.2, (64, 48), []), (0.4, (64, 48), [1])]


@pytest.mark.parametrize(
    ("text", "words"), [("1,1,2,3", "line 1"), ("1,-1,0,0,5,9", "no track ids"), ("notes", "no MOT tracks")]
)
def test_a_bad_track_file_is_named(tmp_path, text, words):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(betimes.InputError, match=f"t.txt.*{words}"):
        list(betimes.scan(tmp_path / "t.txt", fps=25))
