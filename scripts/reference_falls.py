"""Rebuild the reference falls that `betimes learn` protects: python -m scripts.reference_falls LABELS..."""

import sys
from pathlib import Path

from betimes.datasets.labels import load_all
from betimes.datasets.observed import observe
from betimes.features.body.descent import DESCENT
from betimes.perception.factory import Perception
from betimes.training.fall import references
from betimes.training.fall.recipe import fallers

if __name__ == "__main__":
    falls, clips = [], load_all(list(map(Path, sys.argv[1:])))
    for each in observe([clip for clip in clips if clip.events], Perception.find()):
        people = references.cues_by_person(each.observations)
        runs = fallers([cues[DESCENT.name] for cues in people.values()], [e.span for e in each.clip.events])
        falls += [
            references.excerpt(people[run.series.subject], at) for run in runs for _, at, _ in run.falls
        ]
    references.save_references(falls, Path(references.__file__).with_name(references.FILE_NAME))
    print(len(falls), "falls")
