"""Rebuild the shipped cues of ordinary life: python scripts/ordinary_life.py DATA

`home-life` and `interactions` are left out, so that they can test it.
"""

import sys
from pathlib import Path

import numpy as np

from betimes import training
from betimes.core.types import PEOPLE
from betimes.datasets.labels import Clip, load_all
from betimes.datasets.observed import ObservedClip, observe
from betimes.features.interaction.pair import PAIR
from betimes.perception.factory import Perception
from betimes.training.ordinary import FILE_NAME, save_ordinary
from betimes.training.series import measure

ROWS, MOST_FROM_A_CLIP = 4000, 150

if __name__ == "__main__":
    data, chance, parts = Path(sys.argv[1]), np.random.default_rng(0), []
    clips = [
        c
        for c in load_all([data / name for name in ("falls", "falls-homes", "falls-two-people")])
        if not c.events
    ]
    clips = [clip for clip in clips if clip.group != "upfall" or "-t1-" in clip.name]  # the others repeat it
    clips += [
        Clip(name, data / f"street/{name}.mp4") for name in ("one-by-one", "changing-light", "left-bag")
    ]
    for observed in observe(clips, Perception.find(needs=PEOPLE | {"limbs"})):
        assert isinstance(observed, ObservedClip)
        if everyone := measure(observed.observations, PAIR):
            rows = np.concatenate([series.values[::2] for series in everyone])
            parts.append(chance.permutation(rows)[:MOST_FROM_A_CLIP])
    kept = chance.permutation(np.concatenate(parts))[:ROWS]
    save_ordinary(kept, Path(training.__file__).with_name(FILE_NAME))
    print(f"{len(kept)} rows from {len(parts)} clips")
