"""When the appearance network is asked, with simulated flow and a network that only counts."""

from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from betimes.core import boxes
from betimes.core.types import FLOW_GRID, Verdict
from betimes.perception.looking.scheduler import LookScheduler
from betimes.perception.looking.survey import survey
from betimes.perception.models.yolox import Detection
from betimes.perception.tracking.core import Lifespan, Phase, associate
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import PRONE, SIT, STAND, WALK
from tests.support.acting import FALL, act

LYING, SEATED = (Verdict(*row) for row in np.eye(7)[[0, 3]].tolist())


def run(moves, verdict):
    """The network never answers if the verdict is None."""
    asked, image = [], np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)

    def ask(image, xyxy):
        asked.append(answer := Future())
        if verdict:
            answer.set_result(verdict)
        return answer

    scheduler, observations = LookScheduler(ask, lambda image: []), []
    for seen in act(moves):
        flow = np.zeros((*FLOW_GRID[::-1], 2), np.float32)
        for track in seen.tracks:
            flow[boxes.flow_cells(track.xyxy, seen.size)] = np.nan_to_num(track.flow[1])
        observations.append(scheduler.update(image, replace(seen, flow=flow), []))
    return asked, observations


def test_a_fall_gets_one_look_soon_after_it_lands_and_no_more_while_they_lie_still():
    asked, observations = run([*FALL, Move(PRONE, 60)], LYING)
    (look,) = (look for seen in observations for look in seen.looks)
    assert len(asked) == 1 and 2.2 < look.time < 3.5 and look.impact.sinking > 0.5


@pytest.mark.parametrize(
    ("moves", "most"), [([Move(WALK, 4, travel=1)], 0), ([Move(SIT, 3), Move(SIT, 200)], 1)]
)
def test_walking_needs_no_look_and_sitting_needs_one(moves, most):
    assert len(run([Move(STAND, 1), *moves], SEATED)[0]) == most


def test_a_network_that_never_answers_holds_nothing_up_for_long():
    asked, observations = run(FALL, None)
    waiting = [seen.time for seen in observations if seen.looking == "waiting"]
    assert len(asked) == 1 and 0 < waiting[-1] - waiting[0] < 2.5


@pytest.mark.parametrize("turns", range(4))
def test_the_survey_turns_a_box_back(turns):
    image, calls = np.zeros((60, 100, 3), np.uint8), iter(range(4))
    image[10:20, 30:70] = 255

    def detect(turned):
        rows, columns = np.nonzero(turned[..., 0])
        box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        return [Detection(box, 0.9)] if next(calls) == turns else []

    assert [box.tolist() for box in survey(detect, image)] == [[30, 10, 70, 20]]


@given(st.lists(st.integers(0, 9), max_size=5), st.lists(st.integers(0, 9), max_size=5, unique=True))
def test_association_uses_each_detection_once_and_only_if_it_is_alike(known, found):
    pairs, left = associate(known, found, lambda a, b: 2 - abs(a - b))
    assert sorted([*(b for _, b in pairs), *left]) == sorted(found) and len(pairs) <= len(known)
    assert all(abs(a - b) < 2 for a, b in pairs)


def test_a_track_coasts_before_it_is_lost_and_a_candidate_does_not():
    lifespan = Lifespan(tentative=1, confirmed=2, coasting=4)
    assert [lifespan.phase(True, t) for t in (1, 3, 5)] == [Phase.CONFIRMED, Phase.COASTING, Phase.LOST]
    assert [lifespan.phase(False, t) for t in (0.5, 1.5)] == [Phase.TENTATIVE, Phase.LOST]
