"""Observe labelled clips for `train` and `evaluate`, with a progress bar."""

from collections.abc import Sequence

from betimes.cli.terminal import ProgressBar, complain
from betimes.learning.labels import Clip
from betimes.learning.observe import ObservedClip, observe
from betimes.perception.factory import Perception
from betimes.types import InputError


def observe_clips(clips: Sequence[Clip], perception: Perception, fresh: bool) -> list[ObservedClip]:
    """Those that could be read. Each other one is named in an error."""
    observed = []
    with ProgressBar() as progress:
        progress.begin("Watching the clips", len(clips))
        for done, result in enumerate(observe(clips, perception, fresh), 1):
            if isinstance(result, InputError):
                complain(result)
            else:
                observed.append(result)
            progress.reach(done)
    if not observed:
        raise InputError("none of the labelled videos could be read")
    return observed
