from itertools import count

import cv2
import numpy as np
import pytest

import betimes
from betimes.core.types import Frame
from betimes.perception.io.mot import TrackFile
from betimes.perception.objects.static_objects import StaticObjectDetector
from tests.support.acting import alerts_of, confirmed, plan_of, road, story

LEFT = plan_of("", "left-object")
BAG = [(5, 10.2, 10), (40, 10.2, 10)]
ARRIVES = [(0, 7, 10), (5, 10, 10), (7, 10, 10)]


def test_a_bag_is_left_when_its_owner_goes_and_until_it_is_picked_up(tmp_path):
    passer, fetcher = [(8, 6, 10.3), (24, 14, 10.3)], [(25, 7, 10), (30, 10, 10), (40, 10, 10), (45, 7, 10)]
    scene = road(tmp_path, [], [[*ARRIVES, (15, 15, 10)], passer, fetcher], [BAG])
    early, alert, ended = alerts_of(scene, LEFT)
    assert early.time < alert.time == pytest.approx(20, abs=0.3)
    assert ended.reason == "picked up" and 40 < ended.time < 42


@pytest.mark.parametrize(
    "people",
    [
        [[*ARRIVES, (40, 10, 10)]],
        [[*ARRIVES, (9, 10, 10)], [(10, 10, 10), (40, 10, 10)]],  # under a new id
        [[*ARRIVES, (15, 15, 10)], [(0, 7.5, 10), (5, 10.6, 10), (40, 10.6, 10)]],  # a companion stays
        [[(0, 30, 10), (40, 35, 10)]],  # nobody put it there
    ],
)
def test_a_bag_that_is_minded_or_nobodys_is_not_left(tmp_path, people):
    assert confirmed(alerts_of(road(tmp_path, [], people, [BAG]), LEFT)) == []


def things_found(change, since=3, until=99, first=None):
    """In a synthetic room, at 8 s and at 16 s."""
    rng = np.random.default_rng(0)
    room = cv2.GaussianBlur(rng.uniform(40, 240, (240, 320, 1)), (0, 0), 2)[..., None] * [0.9, 1, 1.05]
    finder, counts = StaticObjectDetector(None, count(1)), []
    for time in np.arange(0, 16.1, 0.25):
        image = room.copy()
        if since <= time < until:
            change(image, time)
        image = (image + rng.normal(0, 1.5, image.shape)).clip(0, 255).astype(np.uint8)
        finder.update(Frame(time, image), first or [], False)
        counts += [len(finder.tracks(time))] * (time in (8, 16))
    return counts


def box(image, time):
    image[100:125, 150:180] = 30, 40, 150


def shadow(image, time):
    image[100:140, 150:200] *= 0.55


def dusk(image, time):
    image *= 0.6


def box_then_dusk(image, time):
    box(image, time)
    image *= 0.5 if time > 10 else 1


@pytest.mark.parametrize(
    ("change", "options", "expected"),
    [
        (box, {}, [1, 1]),
        (box, {"until": 10}, [1, 0]),
        (box_then_dusk, {}, [1, 1]),
        (box, {"since": 0, "until": 4}, [0, 0]),  # taken away
        (box, {"first": [np.array([140, 40, 190, 130])]}, [0, 0]),  # part of someone standing still
        (shadow, {}, [0, 0]),
        (dusk, {}, [0, 0]),
    ],
)
def test_only_a_new_thing_is_found(change, options, expected):
    assert things_found(change, **options) == expected


def test_a_real_bag_in_the_street(data):
    alerts = list(betimes.scan(data / "street/left-bag.mp4", "left-object"))
    assert story(alerts) == ["early", "confirmed", "input ended"]


def test_the_four_left_objects_of_caviar(data):
    plan = plan_of("behaviours.left-object.seconds = 10", "left-object")
    files = sorted((data / "caviar").glob("Left*.txt"))
    assert [len(confirmed(alerts_of(TrackFile(file, 25), plan))) for file in files] == [1, 1, 0, 1, 1]
