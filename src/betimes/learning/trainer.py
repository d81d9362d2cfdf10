"""Fit a model to observed clips, or to any part of them."""

from collections.abc import Sequence

from betimes.behaviours.model import Inference, Model
from betimes.learning.falls import FallRecipe
from betimes.learning.observe import ObservedClip


class Trainer:
    """Cues are measured once, however many folds are fitted."""

    def __init__(self, clips: Sequence[ObservedClip]) -> None:
        self.clips = clips
        self._recipe = FallRecipe()
        self._examples = [self._recipe.prepare(clip) for clip in clips]

    def fit(self, chosen: Sequence[int] | None = None) -> Model:
        chosen = range(len(self.clips)) if chosen is None else chosen
        table = self._recipe.fit([self._examples[at] for at in chosen], Inference())
        groups = ", ".join(sorted({self.clips[at].clip.group for at in chosen} - {""}))
        return Model(perception="pose", trained_on=f"{len(chosen)} clips ({groups})", tables=[table])
