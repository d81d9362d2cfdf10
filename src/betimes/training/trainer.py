"""Choose the recipes for some labelled clips, and fit a model to them or to any part of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, get_args

from betimes import fuzzy
from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.core.errors import BetimesError
from betimes.core.progress import QUIET, Progress
from betimes.core.types import PEOPLE, Need, PerceptionName
from betimes.datasets.labels import NOTHING, Clip, labels_of
from betimes.datasets.observed import ObservedClip, observe_readable
from betimes.engine.model import Model
from betimes.features.body.silhouette import SILHOUETTE
from betimes.features.body.skeleton import SKELETON
from betimes.features.interaction.pair import PAIR
from betimes.features.stream import nearest_other
from betimes.fuzzy.implications import hyphenated
from betimes.kinds.fall import FALL
from betimes.kinds.shipped import ASSAULT, UNUSUAL, labels_of_model
from betimes.perception.factory import Perception
from betimes.perception.io.track_files import is_track_file
from betimes.training.actions import FOR_SILHOUETTES, ActionRecipe
from betimes.training.assault import AssaultRecipe
from betimes.training.fall.recipe import FallRecipe
from betimes.training.recipe import Example, Followed, Recipe
from betimes.training.series import RecordedCues
from betimes.training.thesis import ThesisRecipe
from betimes.training.usual import learn_usual, ordinary_part

_LEAST_OTHER_SECONDS = 2.0


@dataclass(frozen=True)
class Method:
    """A method says how to learn. What is None is left to the recipe."""

    perception: PerceptionName = "pose"
    preset: str = "default"
    actors: int | None = None
    implication: str | None = None
    structure: str | None = None
    only: Sequence[str] = ()  # the labels to learn; the others are footage of something else

    def labels_in(self, clips: Sequence[Clip]) -> list[str]:
        labels = labels_of(clips)
        for label in set(self.only).difference(labels):
            raise BetimesError(unknown("label", label, labels))
        return list(self.only) or labels

    def needs_for(self, clips: Sequence[Clip]) -> frozenset[Need]:
        """As the model will ask of perception when it runs."""
        labels = set(self.labels_in(clips))
        needs = set(PEOPLE) if labels != {UNUSUAL} else set()
        if labels - {FALL, ASSAULT, UNUSUAL}:
            needs.add("limbs")
        if labels & {FALL, ASSAULT}:  # they run together, and so share their observations
            needs.add("looks")
        if needs and UNUSUAL in labels:
            needs.add("flow")
        return frozenset(needs)

    def perception_for(self, clips: Sequence[Clip], use_detector: bool = True) -> Perception:
        """Find the weights that some clips need. Keypoint files need none."""
        if not all(is_track_file(clip.path) for clip in clips):
            return Perception.find(self.perception, use_detector, self.needs_for(clips))
        if self.perception != "pose":
            raise BetimesError("silhouettes need videos, and these are track files")
        return Perception("pose")

    @classmethod
    def chosen(
        cls,
        perception: str | None = None,
        preset: str | None = None,
        actors: int | None = None,
        implication: str | None = None,
        structure: str | None = None,
        only: Sequence[str] = (),
    ) -> "Method":
        """From what a user typed."""
        preset = _one_of("preset", preset, ("default", "thesis")) or "default"
        seen_by = _one_of("perception", perception, get_args(PerceptionName))
        return cls(
            seen_by or ("silhouette" if preset == "thesis" else "pose"),
            preset,
            actors,
            _one_of("implication", implication, fuzzy.IMPLICATIONS),
            _one_of("structure", structure, fuzzy.STRUCTURES),
            [label for label in map(plain_name, only) if label],
        )

    def __post_init__(self) -> None:
        if self.actors not in (None, 1, 2):
            raise BetimesError(f"actors is 1 or 2, not {self.actors!r}")
        if self.perception == "pose" and self.preset == "thesis":
            raise BetimesError("the thesis preset works on silhouettes, not with --perception pose")
        if self.perception == "silhouette" and self.actors == 2:
            raise BetimesError("what a pair does needs their skeletons: use --perception pose")


def _one_of(what: str, typed: str | None, names: Collection[str]) -> Any:
    name = typed and hyphenated(typed)
    if name and name not in names:
        raise BetimesError(f"unknown {what} {typed!r}; choose from {', '.join(names)}")
    return name


def require_something_to_learn(clips: Sequence[Clip], seconds: Sequence[float] | None = None) -> None:
    """Without `seconds`, the clips' lengths, only what the labels alone show is checked."""
    labels = labels_of(clips)
    if not labels:
        raise BetimesError(f"every clip is labelled {NOTHING!r}, so there is nothing to learn")
    if len(labels) > 1 or not all(clip.events for clip in clips):
        return
    spans = [[event.span for event in clip.events if event.span] for clip in clips]
    lengths = seconds or [float("inf")] * len(clips)
    unlabelled = [
        length - sum(end - start for start, end in timed)
        for length, timed in zip(lengths, spans, strict=True)
        if timed
    ]
    if sum(other for other in unlabelled if other > 0.5) < _LEAST_OTHER_SECONDS:
        raise BetimesError(
            f"all the footage is {labels[0]!r}, so the model would call everything that. Add clips of "
            f"ordinary activity labelled {NOTHING!r}, or a second label, or times within longer clips"
        )


class Trainer:
    """The trainer measures cues once, however many folds are fitted."""

    def __init__(self, clips: Sequence[ObservedClip], method: Method, progress: Progress = QUIET) -> None:
        require_something_to_learn(
            [observed.clip for observed in clips], [observed.seconds for observed in clips]
        )
        self.clips, self._method = clips, method
        self._labels = method.labels_in([observed.clip for observed in clips])
        self._recipes = _recipes(clips, method, [label for label in self._labels if label != UNUSUAL])
        prepared = progress.gathered("Measuring cues", len(clips), map(self._prepared, clips))
        self.cues, self._examples = [cues for cues, _ in prepared], [examples for _, examples in prepared]

    @classmethod
    def watching(
        cls,
        clips: Sequence[Clip],
        method: Method,
        progress: Progress,
        fresh: bool = False,
        rate: float | None = None,
        use_detector: bool = True,
    ) -> "Trainer":
        """Observe some labelled clips, and return a trainer of those that could be read."""
        method.labels_in(clips)  # a mistake is told before the long wait
        require_something_to_learn(clips)
        perception = method.perception_for(clips, use_detector)
        return cls(observe_readable(clips, perception, progress, fresh, rate), method, progress)

    def _prepared(self, clip: ObservedClip) -> tuple[dict[str, RecordedCues], list[Example]]:
        cue_sets = [cue_set for recipe in self._recipes for cue_set in recipe.cue_sets]
        cues = {cue_set.name: RecordedCues(clip.observations, cue_set) for cue_set in cue_sets}
        return cues, [recipe.prepare(clip, cues) for recipe in self._recipes]

    def fit_all(self, taught: Sequence[str]) -> Model:
        """Return the model of all the clips, which must show someone doing each thing that is taught."""
        model = self.fit()
        if unseen := [label for label in taught if not model or label not in labels_of_model(model)]:
            raise BetimesError(
                f"nobody was seen in any clip of {', '.join(unseen)}; mend or remove those clips"
            )
        assert model
        return model

    def followed(self, clip: int) -> list[Followed]:
        return [followed for example in self._examples[clip] for followed in example.followed]

    def fit(self, leave_out: Sequence[int] = ()) -> Model | None:
        """None if nobody was seen doing anything that is labelled."""
        return self.fit_for_any_inference(leave_out)(self._method.implication, self._method.structure)

    def fit_for_any_inference(
        self, leave_out: Sequence[int]
    ) -> Callable[[str | None, str | None], Model | None]:
        chosen = [at for at in range(len(self.clips)) if at not in leave_out]
        makers = [
            (recipe.inference, recipe.fit([self._examples[at][number] for at in chosen]))
            for number, recipe in enumerate(self._recipes)
        ]
        groups = ", ".join(sorted({self.clips[at].clip.group for at in chosen} - {""}))
        trained_on = f"{len(chosen)} clips" + (f" of {groups}" if groups else "")
        if any(isinstance(recipe, FallRecipe) for recipe in self._recipes):
            trained_on += ", and simulated bodies"
        usual = (
            learn_usual(ordinary_part(self.clips[at]) for at in chosen) if UNUSUAL in self._labels else None
        )

        def model(implication: str | None, structure: str | None) -> Model | None:
            tables = [
                table
                for default, make in makers
                if make
                for table in make(default.changed(implication, structure))
            ]
            return (
                Model(perception=self._method.perception, trained_on=trained_on, tables=tables, usual=usual)
                if tables or usual
                else None
            )

        return model


def _recipes(clips: Sequence[ObservedClip], method: Method, labels: list[str]) -> list[Recipe]:
    if not labels:
        return []
    if method.preset == "thesis":
        return [ThesisRecipe(labels)]
    if method.perception == "silhouette":
        return [ActionRecipe(SILHOUETTE, labels, FOR_SILHOUETTES)]
    recipes: list[Recipe] = []
    if FALL in labels:
        recipes.append(FallRecipe())
    if ASSAULT in labels:
        recipes.append(AssaultRecipe())
    if others := [label for label in labels if label not in (FALL, ASSAULT)]:
        showing = [
            observed for observed in clips if any(event.label in others for event in observed.clip.events)
        ]
        actors = method.actors or (2 if fmean(map(_shows_a_pair, showing)) >= 0.5 else 1)
        recipes.append(ActionRecipe(PAIR if actors == 2 else SKELETON, others))
    return recipes


def _shows_a_pair(observed: ObservedClip) -> bool:
    frames = [seen for seen in observed.observations[::5] if seen.tracks]
    return 2 * sum(any(nearest_other(track, seen) for track in seen.tracks) for seen in frames) > len(frames)
