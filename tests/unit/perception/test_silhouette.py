import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

from betimes.core import boxes
from betimes.core.types import Frame
from betimes.features.body.silhouette import SILHOUETTE, THESIS
from betimes.perception.factory import Perception
from betimes.perception.silhouette import covariance
from betimes.perception.silhouette.foreground import is_mask
from betimes.training.series import measure
from betimes.video.reader import VideoFile
from tests.support.acting import stick_masks


def follow(images):
    tracker = Perception.find("silhouette").new_tracker()
    return [
        tracker.update(Frame(number / 25, np.ascontiguousarray(image))) for number, image in enumerate(images)
    ]


@given(st.integers(0, 999))
def test_the_distance_is_that_of_the_generalised_eigenvalues(seed):
    a, b = (m @ m.T + np.eye(4) for m in np.random.default_rng(seed).normal(size=(2, 4, 4)))
    assert covariance.distance(a, b) == pytest.approx(np.linalg.norm(np.log(eigh(b, a, eigvals_only=True))))
    middle = covariance.riemannian_mean(np.array([a, b]))
    assert covariance.distance(middle, np.array([a, b])) == pytest.approx(
        covariance.distance(a, b) / 2, rel=0.02
    )


def test_a_window_follows_its_own_look():
    image = np.zeros((20, 40, 3), np.uint8)
    image[5:15, 5:10], image[5:15, 25:30] = (0, 0, 255), (255, 0, 0)
    red, blue = covariance.covariances(
        covariance.pixel_features(image), np.array([[2, 5], [22, 5]]), (10, 10)
    )
    model = covariance.WindowModel()
    model.choose(red[None], np.zeros(1))
    assert model.choose(np.array([blue, red]), np.zeros(2)) == 1


def test_a_mask_is_told_from_a_dark_room():
    mask = next(stick_masks("walk", 0))
    assert is_mask(mask) and is_mask(cv2.resize(mask, None, fx=2, fy=2)) and not is_mask(mask // 3 + 8)


def test_m1_to_m5_follow_the_part_that_moves():
    m = {
        name: measure(follow(stick_masks(name, 0)), THESIS)[0].values[15:].mean(axis=0)
        for name in ("hop", "walk", "wave")
    }
    assert [max(m, key=lambda name: m[name][model]) for model in range(5)] == [
        "hop",
        "walk",
        "walk",
        "wave",
        "walk",
    ]


def test_cues_are_the_same_in_a_mirror():
    images = list(stick_masks("walk", 0))
    ahead, behind = (
        measure(follow(each), SILHOUETTE)[0].values for each in (images, [i[:, ::-1] for i in images])
    )
    assert np.nanmedian(np.abs(ahead - behind)) < 0.005


@pytest.mark.parametrize("name", ["denis_run", "eli_jack", "ido_walk", "lyova_walk"])
def test_parts_are_followed_in_colour_from_the_first_moments(data, name):
    with VideoFile(data / f"weizmann/colour/{name}.mp4") as video:
        seen = follow(frame.image for frame in video)[5:]
    people = [next(track for track in observation.tracks if track.id == 1) for observation in seen]
    assert sum(len(observation.tracks) > 1 for observation in seen) <= 3  # the gap they left, for a moment
    head, torso, legs = np.array([list(map(boxes.centre, person.parts)) for person in people]).transpose(
        1, 0, 2
    )
    assert np.mean((head[:, 1] < torso[:, 1]) & (torso[:, 1] < legs[:, 1])) > 0.95
    assert np.median(np.abs(head[:, 0] - legs[:, 0]) / (legs[:, 1] - head[:, 1])) < 0.3
