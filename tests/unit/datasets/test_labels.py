import json

import numpy as np
import pytest

from betimes.core.errors import BetimesError
from betimes.datasets.labels import Event, load_labels
from tests.support.acting import write_clip

CLEAN = "video,label,start,end,group\na.mp4,fall,1.5,62.5,hall\na.mp4,wave,,,hall\nsub/b.mp4,none,,,lounge\n"
EXPECTED = [("a.mp4", "hall", [Event("fall", (1.5, 62.5)), Event("wave")]), ("sub/b.mp4", "lounge", [])]


def read(file):
    return [(clip.name, clip.group, clip.events) for clip in load_labels(file)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t"),
        "Ward 3 labels\n\n"
        + CLEAN.replace(",", " , ").replace("fall", "Fall").replace("video", "Video")
        + ",,,,\n",
        CLEAN.replace("62.5", "1:02.5").replace("sub/", "sub\\"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert read(tmp_path / "labels.csv") == EXPECTED


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("a.mp4,fall,3,2,", "line 5: the end, 2, is not after"),
        ("a.mp4,fall,3,,", "both start and end"),
        ("a.mp4,fall,soon,4,", "'soon' is not a time"),
        ("a.mp4,,,,", "needs a video and a label"),
        ("a.mp4,fall,,,lounge", "two groups"),
        ("a.mp4,fall,1,5,2,5,hall", "more values than columns"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, words):
    (tmp_path / "labels.csv").write_text(CLEAN + row)
    with pytest.raises(BetimesError, match=words):
        load_labels(tmp_path / "labels.csv")


def test_folders_give_labels_and_groups(tmp_path):
    for name in ("Wave/ann/1.mp4", "none/2.mp4"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert read(tmp_path) == [("Wave/ann/1.mp4", "ann", [Event("wave")]), ("none/2.mp4", "", [])]


REGION = {"ranges": [{"start": 11, "end": 30}], "timelinelabels": ["Wave"]}
UPLOAD, LOCAL = "/data/upload/3/0a1b2c3d-my_clip.mp4", "/data/local-files/?d=site/calm.mp4"


@pytest.mark.parametrize(
    "tasks",
    [
        [
            {
                "data": {"video": UPLOAD},
                "annotations": [{"result": [{"type": "timelinelabels", "value": REGION}]}],
            },
            {"data": {"video": LOCAL}, "annotations": [{"result": []}]},
            {"data": {"video": "skipped.mp4"}, "annotations": [{"result": [], "was_cancelled": True}]},
            {"data": {"video": "not-done.mp4"}, "annotations": []},
        ],
        [
            {"video": UPLOAD, "videoLabels": [REGION], "annotation_id": 1},
            {"video": LOCAL, "annotation_id": 2},
        ],
    ],
)
def test_label_studio_frames_become_seconds(tmp_path, tasks):
    for name in ("clips/my clip.mp4", "calm.mp4"):
        write_clip(tmp_path / name, [np.zeros((16, 16, 3), np.uint8)] * 40, rate=20)
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    assert read(tmp_path / "export.json") == [
        ("clips/my clip.mp4", "", [Event("wave", (0.5, 1.5))]),
        ("calm.mp4", "", []),
    ]


@pytest.mark.parametrize(("text", "words"), [("[{", "not JSON"), ("[1]", "not a Label Studio export")])
def test_other_json_is_refused(tmp_path, text, words):
    (tmp_path / "export.json").write_text(text)
    with pytest.raises(BetimesError, match=words):
        load_labels(tmp_path / "export.json")
