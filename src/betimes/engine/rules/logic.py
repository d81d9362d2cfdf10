"""These are and, or, not and the weighted mean. A part that keeps time is evaluated at every frame."""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from statistics import fmean

from betimes.engine.rules.truth import FALSE, Condition, Moment, Number, Phrase, Truth


def graded(
    number: Number, grade: Callable[[float], float], say: Callable[[Moment, float], Phrase]
) -> Condition:
    def condition(moment: Moment) -> Truth:
        value = number(moment)
        degree = 0.0 if math.isnan(value) else grade(value)
        return Truth(degree, degree, (say(moment, value),)) if degree else FALSE

    return condition


def all_of(parts: Sequence[Condition], keep_time: Sequence[bool]) -> Condition:
    timed_after = [list(compress(parts[at:], keep_time[at:])) for at in range(1, len(parts) + 1)]

    def condition(moment: Moment) -> Truth:
        truths = []
        for part, timed in zip(parts, timed_after, strict=True):
            truths.append(truth := part(moment))
            if not truth.progress:
                for each in timed:
                    each(moment)
                return FALSE
        return _joined(min(t.degree for t in truths), min(t.progress for t in truths), truths)

    return condition


def any_of(parts: Sequence[Condition]) -> Condition:
    def condition(moment: Moment) -> Truth:
        truths = [truth for part in parts if (truth := part(moment)).progress]
        if not truths:
            return FALSE
        return max(truths, key=lambda truth: truth[:2])._replace(progress=max(t.progress for t in truths))

    return condition


def negation(part: Condition, words: str) -> Condition:
    def condition(moment: Moment) -> Truth:
        degree = 1 - part(moment).degree
        return Truth(degree, degree, (words,))

    return condition


def mean_of(parts: Sequence[Condition], weights: Sequence[float]) -> Condition:
    def condition(moment: Moment) -> Truth:
        truths = [part(moment) for part in parts]
        degree = fmean([truth.degree for truth in truths], weights)
        progress = fmean([truth.progress for truth in truths], weights)
        return _joined(degree, progress, [truth for truth in truths if truth.progress >= 0.5])

    return condition


def _joined(degree: float, progress: float, truths: Sequence[Truth]) -> Truth:
    if not progress:
        return FALSE
    why = tuple(phrase for truth in truths for phrase in truth.why)
    return Truth(degree, progress, why, tuple(other for truth in truths for other in truth.others))
