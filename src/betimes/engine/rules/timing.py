"""These conditions keep time, in bounded state: durations, memory, repetition and Allen's relations."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from betimes.engine.rules.truth import FALSE, Condition, Moment, Truth
from betimes.features.body.parts import ramp
from betimes.features.signal_history import Peaks

_TRUE = 0.5
_FLICKER_SECONDS = 0.25  # a shorter lapse does not end a spell
_LINGER_SECONDS = 1.0  # a relation stays true this long after both spells have ended


@dataclass
class Spell:
    """A spell is the latest stretch of time for which a condition was true."""

    start: float = math.nan
    end: float = -math.inf  # the last moment at which it was
    truth: Truth = FALSE  # at its truest
    mean: float = 0.0
    is_open: bool = False

    def update(self, time: float, truth: Truth, flicker: float = _FLICKER_SECONDS) -> bool:
        """Whether a new one begins."""
        if truth.degree < _TRUE:
            self.is_open &= time - self.end <= flicker
            return False
        begins = not self.is_open
        if begins:
            self.start, self.truth, self.mean, self.is_open = time, truth, truth.degree, True
        else:
            self.mean += (truth.degree - self.mean) * min(
                (time - self.end) / min(time - self.start, 1.0), 1.0
            )
        self.end, self.truth = time, truth if truth.degree >= self.truth.degree else self.truth
        return begins


def held(part: Condition, seconds: float) -> Condition:
    flicker = min(max(seconds / 10, _FLICKER_SECONDS), 3.0)

    def condition(moment: Moment) -> Truth:
        spell = moment.memory.get(condition) or moment.memory.setdefault(condition, Spell())
        spell.update(moment.scene.time, part(moment), flicker)
        if not spell.is_open:
            return FALSE
        lasted = spell.end - spell.start
        share = min(lasted / seconds + 1e-9, 1.0) if seconds else 1.0
        why = (lambda truth=spell.truth: f"{truth.words} for {lasted:.1f} s",)
        return Truth(spell.mean if share == 1 else 0.0, spell.mean * share, why, spell.truth.others)

    return condition


def recently(part: Condition, seconds: float) -> Condition:
    def condition(moment: Moment) -> Truth:
        peaks = moment.memory.get(condition) or moment.memory.setdefault(condition, Peaks(seconds))
        truth = part(moment)
        if truth.degree:
            peaks.add(moment.scene.time, truth.degree, truth)
        if not (best := peaks.best(moment.scene.time)):
            return truth
        return Truth(best.degree, max(best.degree, truth.progress), best.why, best.others)

    return condition


def times(part: Condition, count: int, seconds: float) -> Condition:
    def condition(moment: Moment) -> Truth:
        time = moment.scene.time
        if condition not in moment.memory:
            moment.memory[condition] = Spell(), deque(maxlen=count)
        spell, spells = moment.memory[condition]
        if spell.update(time, part(moment)):
            spells.append(None)
        if spell.is_open:
            spells[-1] = spell.start, spell.truth.degree
        degrees = [degree for start, degree in spells if time - start <= seconds]
        progress = sum(degrees) / count
        why = (lambda truth=spell.truth: f"{truth.words}, {len(degrees)} times",)
        return Truth(progress * (len(degrees) == count), progress, why, spell.truth.others)

    return condition


# For x against y: how x's start or end lies to y's. The first of each can be known soonest.
_RELATIONS: dict[str, list[str]] = {
    "before": ["end < start"],
    "meets": ["end = start"],
    "overlaps": ["start < start", "end > start", "end < end"],
    "starts": ["start = start", "end < end"],
    "during": ["start > start", "end < end"],
    "finishes": ["start > start", "end = end"],
    "equals": ["start = start", "end = end"],
}
_INVERSES = {
    "after": "before",
    "met_by": "meets",
    "overlapped_by": "overlaps",
    "started_by": "starts",
    "contains": "during",
    "finished_by": "finishes",
}
RELATIONS = [*_RELATIONS, *_INVERSES]
NAMES = {"held", "recently", "times", *RELATIONS}


def relation(name: str, first: Condition, second: Condition, within: float, slack: float) -> Condition:
    """Of the latest spell of each. Moments less than `slack` apart are the same, fading out by twice that."""
    tests = [_test(text, slack) for text in _RELATIONS[_INVERSES.get(name, name)]]

    def condition(moment: Moment) -> Truth:
        time = moment.scene.time
        a, b = moment.memory.get(condition) or moment.memory.setdefault(condition, (Spell(), Spell()))
        a.update(time, first(moment))
        b.update(time, second(moment))
        x, y = (b, a) if name in _INVERSES else (a, b)
        if (
            math.isnan(x.start + y.start)
            or y.start - x.end > within
            or time - max(x.end, y.end) > _LINGER_SECONDS
        ):
            return FALSE
        results = [test(x, y) for test in tests]
        known = [result for result in results if result is not None]
        degree = min(x.truth.degree, y.truth.degree, *known)
        why = (lambda p=a.truth, q=b.truth: f"{p.words} {name.replace('_', ' ')} {q.words}",)
        return Truth(
            degree if known == results else 0.0,
            degree * len(known) / len(results),
            why,
            a.truth.others + b.truth.others,
        )

    return condition


def _test(text: str, slack: float) -> Callable[[Spell, Spell], float | None]:
    of_x, sign, of_y = text.split()

    def test(x: Spell, y: Spell) -> float | None:
        """None while an end that has yet to come could change the answer."""
        lead = getattr(y, of_y) - getattr(x, of_x)
        x_may_grow, y_may_grow = of_x == "end" and x.is_open, of_y == "end" and y.is_open
        if (x_may_grow and (y_may_grow or lead > -2 * slack)) or (y_may_grow and lead < 2 * slack):
            return None
        apart = ramp(abs(lead), slack, 2 * slack)
        return 1 - apart if sign == "=" else apart * ((lead > 0) == (sign == "<"))

    return test
