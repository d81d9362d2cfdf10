"""Rebuild the reference falls that `betimes learn` protects: python scripts/reference_falls.py LABELS"""

import sys
from pathlib import Path

from betimes.datasets.labels import load_labels
from betimes.datasets.observed import observe
from betimes.features.body.descent import DESCENT
from betimes.perception.factory import Perception
from betimes.training.fall import references
from betimes.training.fall.recipe import fallers
from betimes.training.series import measure

if __name__ == "__main__":
    falls = [
        references.excerpt(run.series, fastest)
        for each in observe(
            [clip for clip in load_labels(Path(sys.argv[1])) if clip.events], Perception.find()
        )
        for run in fallers(measure(each.observations, DESCENT), [event.span for event in each.clip.events])
        for _, fastest, _ in run.falls
    ]
    references.save_references(falls, Path(references.__file__).with_name(references.FILE_NAME))
    print(len(falls), "falls")
