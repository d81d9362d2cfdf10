"""Match a rule's steps in order, for every way of casting its roles."""

import keyword
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NamedTuple

from betimes.config.settings import Rule
from betimes.core.types import Sort
from betimes.engine.evidence import NO_EVIDENCE, Evidence
from betimes.engine.rules import timing
from betimes.engine.rules.language import Compiler
from betimes.engine.rules.truth import Moment, Truth
from betimes.features.scene_state import SceneState
from betimes.features.signal_history import Peaks
from betimes.features.stream import SCENE, Measurement, Subject
from betimes.fuzzy import FuzzyNumber

_TRUE = 0.5
StepListener = Callable[[float, tuple[int, ...], list[float]], None]  # the time, who, and each step's degree


@dataclass(slots=True)
class _Degree:
    membership: float
    truths: tuple[Truth, ...]
    source = "rule"

    def why(self) -> str:
        return (
            "; then ".join(truth.words for truth in self.truths if truth.why and truth.progress >= 0.2)
            or "no step is clear"
        )

    def stands_alone(self) -> bool:
        return True


class _Match(NamedTuple):
    """The best way found of matching the steps so far."""

    score: float  # their weighted degrees, summed
    cap: float  # the weakest required one
    truths: tuple[Truth, ...]


class CompiledRule:
    """A rule's degree is the weighted mean of its steps' degrees, taken at their best moments in order."""

    def __init__(
        self, rule: Rule, kinds: Collection[str], settings: Mapping[str, float] | None = None
    ) -> None:
        self.rule = rule
        self.listener: StepListener | None = None
        compiler = Compiler(rule.roles, rule.settings | dict(settings or {}), {}, kinds)
        self.needs, self.mistakes = compiler.needs, compiler.mistakes
        self.needs.sorts.update(rule.roles.values())
        for role in rule.roles:
            if not role.isidentifier() or keyword.iskeyword(role):
                self.mistakes.append(f"the role {role!r} must be one word, used once")
        for name, corners in rule.terms.items():
            try:
                compiler.terms[name] = FuzzyNumber(*corners)
            except ValueError:
                self.mistakes.append(
                    f"the term {name!r} is [a, b, alpha, beta], with a <= b and no negative spread"
                )
        self._early = compiler.compile(rule.early) if rule.early else None
        conditions = [compiler.compile(step.when) for step in rule.steps]
        self._steps = [
            timing.held(condition, step.seconds) if step.seconds else condition
            for step, condition in zip(rule.steps, conditions, strict=True)
        ]
        self._weight = sum(step.weight for step in rule.steps)
        self._missed = [  # for each step, with none before it matched
            _Match(0.0, float(not any(step.required for step in rule.steps[:at])), ())
            for at in range(len(rule.steps))
        ]

    def _worth(self, match: _Match) -> float:
        return match.score + match.cap * self._weight

    def judge(self, moment: Moment) -> Evidence:
        time, truth_of_steps = moment.scene.time, [condition(moment) for condition in self._steps]
        if self.listener:
            self.listener(time, moment.cast, [max(truth.degree, truth.progress) for truth in truth_of_steps])
        is_idle = not self._early and not any(truth.progress for truth in truth_of_steps)
        # With no step under way there is nothing to tell, and only a match in hand has anything to carry on.
        if is_idle and not any(
            (best := each.best(time)) and best.score for each in moment.memory.get(self, ())
        ):
            for at in range(len(self._steps)) if moment.memory else ():
                moment.memory.pop((self, at), None)
            return NO_EVIDENCE._replace(others=moment.cast[1:])
        if self not in moment.memory:
            moment.memory[self] = [Peaks(step.within) for step in self.rule.steps]
        earlier: list[Peaks[_Match]] = moment.memory[self]
        early, confirmed, matches = _Degree(0.0, ()), _Degree(0.0, ()), []
        for at, (step, truth) in enumerate(zip(self.rule.steps, truth_of_steps, strict=True)):
            truth = _said(truth, step.say)
            before = earlier[at].best(time) or self._missed[at]
            if step.seconds:  # `within` is the wait until it begins to hold, however long it then holds
                begun = moment.memory.pop((self, at), None)
                if truth.progress:
                    before = moment.memory[self, at] = max(before, begun or before, key=self._worth)
            truths = (*before.truths, truth)
            cap = min(before.cap, truth.degree) if step.required else before.cap
            matches.append(_Match(before.score + step.weight * truth.degree, cap, truths))
            partial = min((before.score + step.weight * truth.progress) / self._weight, before.cap)
            if partial > early.membership and truth.progress:
                early = _Degree(partial, truths)
        if truth.degree >= _TRUE or len(self._steps) == 1:
            confirmed = _Degree(min(matches[-1].score / self._weight, matches[-1].cap), truths)
        for peaks, match in zip(earlier[1:], matches, strict=False):
            peaks.add(time, self._worth(match), match)
        if self._early:
            truth = _said(self._early(moment), self.rule.early_say)
            early = _Degree(truth.degree, (truth,))
        others = [*moment.cast[1:], *(other for each in (*truths, truth) for other in each.others)]
        return Evidence(early, confirmed, tuple(dict.fromkeys(o for o in others if o not in moment.cast[:1])))


def _said(truth: Truth, words: str) -> Truth:
    return truth._replace(why=(words,)) if words and truth.progress else truth


class RuleRunner:
    """This runs one rule on one source, and forgets who had its roles once they have gone."""

    def __init__(self, rule: CompiledRule) -> None:
        self.rule = rule
        self._memories: dict[tuple[int, ...], dict[object, Any]] = {}

    def update(
        self,
        scene: SceneState,
        evidence: Mapping[str, Mapping[Subject, Evidence]],
        measurements: Mapping[str, Mapping[Subject, Measurement]],
    ) -> dict[Subject, Evidence]:
        """For each person, the best casting in which they have the first role."""
        if len(scene.movers) < len(sorts := list(self.rule.rule.roles.values())):
            self._memories = {}
            return {}
        self._memories = {cast: self._memories.get(cast, {}) for cast in casts_in(scene, sorts)}
        best: dict[Subject, Evidence] = {}
        for cast, memory in self._memories.items():
            if cast and cast[0] not in scene.in_view:
                continue
            judged, subject = (
                self.rule.judge(Moment(scene, evidence, measurements, cast, memory)),
                (*cast, SCENE)[0],
            )
            if subject not in best or judged.strength() > best[subject].strength():
                best[subject] = judged
        return best


def casts_in(scene: SceneState, sorts: Sequence[Sort]) -> Iterator[tuple[int, ...]]:
    """Yield each way of giving roles of these sorts to those who have met."""
    if not sorts:
        yield ()
    for first in (id for id, mover in scene.movers.items() if mover.sort in sorts[:1]):
        met = [other for other in scene.movers if sorts[1:] and scene.have_met(first, other)]
        for others in permutations(met, len(sorts) - 1):
            if [scene.movers[other].sort for other in others] == list(sorts[1:]):
                yield first, *others
