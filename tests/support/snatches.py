"""Simulated snatches, and what only looks like one. A path is times and places, in body heights."""

from itertools import product
from pathlib import Path

from betimes.datasets.labels import Clip, Event
from betimes.datasets.observed import ObservedClip
from betimes.perception.io.export import as_mot
from tests.support.acting import walkers

VICTIM = [(0, 9, 5), (10, 12, 5)]
SNATCHES = {
    "on foot": ([(0, 6, 5), (4, 9.9, 5), (4.4, 10.2, 5), (8, 18, 4)], VICTIM),
    "head on, and back": ([(0, 14, 5), (4, 10.5, 5), (4.5, 10.5, 5), (8, 18, 5)], VICTIM),
    "on two wheels": ([(0, 1, 5.1), (3, 8.5, 5.1), (4.3, 10.2, 5.1), (6.5, 19, 5)], VICTIM),
    "from someone standing": ([(0, 7, 3), (3, 9.8, 5), (4, 9.8, 5), (7, 4, 6)], [(0, 10, 5), (9, 10, 5)]),
}
NEAR_MISSES = {
    "a jogger brushes past": ([(0, 2, 5.1), (8, 18, 5.1)], VICTIM),
    "a cyclist passes": ([(0, 0.5, 5.1), (5, 19.5, 5.1)], VICTIM),
    "a bag is handed over": ([(0, 7, 5), (3, 9.6, 5), (5, 9.6, 5), (10, 5.6, 5)], [(0, 10, 5), (10, 10, 5)]),
    "a chat, then off for a bus": (
        [(0, 7, 5), (3, 9.6, 5), (8, 9.6, 5), (11, 3, 5)],
        [(0, 10, 5), (11, 10, 5)],
    ),
    "two set off running": (
        [(0, 7, 5), (3, 9.6, 5), (4, 9.6, 5), (8, 18, 5)],
        [(0, 10, 5), (4, 10, 5), (8, 18.2, 5)],
    ),
    "a sprint nearby": ([(0, 7, 7), (4, 10, 7), (8, 18, 7)], VICTIM),
    "walkers cross": ([(0, 14, 5), (10, 6, 5)], VICTIM),
}


def noisy(paths, seed):
    return walkers(*paths, rate=(10, 25)[seed % 2], noise=0.02, dropped=0.1, seed=seed)


def labelled(seeds):
    """Return each snatch and each near miss once for each seed."""
    return [
        ObservedClip(
            Clip(name, Path(name), events=[Event("snatch", (3, 6))] if name in SNATCHES else []),
            noisy(paths, seed),
        )
        for name, paths in (SNATCHES | NEAR_MISSES).items()
        for seed in seeds
    ]


def write_tracks(folder, seeds):
    """Write them as MOT files at ten frames a second, with a labels.csv."""
    folder.mkdir()
    rows = ["video,label,start,end"]
    for number, (name, seed) in enumerate(product(SNATCHES | NEAR_MISSES, seeds)):
        (folder / f"{number}.txt").write_text(
            as_mot(walkers(*(SNATCHES | NEAR_MISSES)[name], noise=0.02, seed=seed))
        )
        rows.append(f"{number}.txt,snatch,3,6" if name in SNATCHES else f"{number}.txt,none,,")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder
