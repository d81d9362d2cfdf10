"""Rebuild the reference falls that `betimes learn` protects: python scripts/reference_falls.py LABELS"""

import sys
from pathlib import Path

from betimes.cues.descent import DESCENT
from betimes.learning import references
from betimes.learning.falls import fallers
from betimes.learning.labels import load_labels
from betimes.learning.observe import observe
from betimes.learning.series import measure
from betimes.perception.factory import Perception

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
