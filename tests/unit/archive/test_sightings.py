import numpy as np

from betimes.archive.sightings import Sighter
from betimes.core.types import Frame
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import STAND
from tests.support.acting import FALL, act


def test_someone_who_lies_down_is_sighted_again_without_the_long_wait():
    sighter, chance = Sighter(lambda crop: np.ones(768)), np.random.default_rng(0)
    images = chance.integers(0, 255, (50, 12, 16, 3), np.uint8).repeat(40, axis=1).repeat(40, axis=2)
    times = [
        each.time
        for at, seen in enumerate(act([Move(STAND, 13), *FALL]))
        for each in sighter.update(seen, Frame(seen.time, images[at % 50]))
        if each.subject != "view"
    ]
    assert len(times) == 4 and 15.3 < times[-1] < 18
