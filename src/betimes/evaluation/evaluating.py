"""Score labelled clips, with the models that would run on them or with each group left out in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from betimes.core.errors import BetimesError
from betimes.core.progress import Progress
from betimes.datasets.labels import Clip, labels_of
from betimes.datasets.observed import observe_readable
from betimes.engine.model import Model
from betimes.evaluation.replay import Folds, cross_validate, run_together
from betimes.evaluation.scoring import Outcome
from betimes.evaluation.summary import summarise
from betimes.pipeline.planner import Planner
from betimes.training.trainer import Method, Trainer


class Scores(NamedTuple):
    """These are the figures of an evaluation, and what they were counted from."""

    summary: dict[str, Any]
    outcomes: list[Outcome]
    is_whole: bool  # every clip could be read


@dataclass(frozen=True)
class Evaluation:
    """An evaluation holds the options of `betimes evaluate`."""

    model: Path | Model | None
    cross_validates: bool
    detect: Sequence[str]
    config: Path | None
    camera: str | None
    rate: float | None
    fitting: tuple[Any, ...]  # the arguments of `Method.chosen`, but for the labels
    fresh: bool
    use_detector: bool = True

    def __post_init__(self) -> None:
        if self.model and self.cross_validates:
            raise BetimesError("give --model or --cross-validate, not both")
        if any(self.fitting) and not self.cross_validates:
            raise BetimesError("a model records how it was fitted; to choose that here, add --cross-validate")
        if self.cross_validates and self.config:
            raise BetimesError("--cross-validate fits models, and takes no --config")

    def of(self, clips: Sequence[Clip], progress: Progress) -> Scores:
        return self._refitted(clips, progress) if self.cross_validates else self._planned(clips, progress)

    def _refitted(self, clips: Sequence[Clip], progress: Progress) -> Scores:
        perception, preset, actors, implication, structure = self.fitting
        method = Method.chosen(perception, preset, actors, implication, structure, self.detect)
        trainer = Trainer.watching(clips, method, progress, self.fresh, self.rate, self.use_detector)
        folds = Folds.of_trainer(trainer)
        outcomes = progress.gathered(
            "Fitting and scoring", len(trainer.clips), cross_validate(trainer, folds)
        )
        return Scores(
            summarise(outcomes, method.labels_in(clips), folds.words), outcomes, len(outcomes) == len(clips)
        )

    def _planned(self, clips: Sequence[Clip], progress: Progress) -> Scores:
        planner = Planner(self.config, self.model, self.detect, self.camera, self.use_detector)
        planner.prefer(labels_of(clips))
        plans = {clip.path: planner.plan(str(clip.path)) for clip in clips}
        perception = planner.perception_for([str(clip.path) for clip in clips])
        cameras = {path: plan.camera for path, plan in plans.items()}
        observed = observe_readable(clips, perception, progress, self.fresh, self.rate, cameras)
        by_path = {str(each.clip.path): each for each in observed}
        groups = planner.together(list(by_path))
        runs = (run_together({name: by_path[name] for name in group}, group) for group in groups)
        outcomes = progress.gathered("Scoring", len(groups), runs)
        kinds = list(dict.fromkeys(kind for plan in plans.values() for kind in plan.kinds))
        method = "not refitted, so optimistic on any footage that trained the models"
        return Scores(summarise(outcomes, kinds, method), outcomes, len(observed) == len(clips))
