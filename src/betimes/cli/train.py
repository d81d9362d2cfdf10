"""`betimes train`."""

from pathlib import Path

from betimes.cli.clips import observe_clips
from betimes.cli.terminal import say
from betimes.files import write_text
from betimes.learning.labels import load_labels
from betimes.learning.trainer import Trainer
from betimes.perception.factory import Perception


def run_train(labels: Path, output: Path, fresh: bool) -> int:
    clips = load_labels(labels)
    observed = observe_clips(clips, Perception.find(), fresh)
    write_text(output, Trainer(observed).fit().as_text())
    say(f"Model: {output}")
    return int(len(observed) < len(clips))
