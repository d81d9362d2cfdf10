"""Search for the left-to-right grammar that describes some labels in the fewest bits.

Each production is a step: some conditions at once, which repeat for a time. The description is that of the
grammar, and then of the labels given its matches, so a condition is added only if it pays for itself.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.special import xlogy

from betimes.core.types import Floats
from betimes.training.rules.symbols import TICK, Corpus


@dataclass(frozen=True)
class SearchConfig:
    """These numbers bound the search."""

    durations: tuple[float, ...] = (0.0, 0.3, 0.6, 1.0, 1.5, 2.5)  # seconds for which a step may have to hold
    within: float = 3.0  # seconds from one step to the next, as in a written rule
    most_steps: int = 4
    most_literals: int = 3  # in one step, for it to be read at a glance
    beam: int = 8  # grammars that are kept from one round to the next
    label_weight: float = 3.0  # of a label's bits against the grammar's, since examples are always few
    rounds: int = 10
    patience: int = 2  # rounds with nothing shorter, since two conditions may pay only together


CONFIG = SearchConfig()


class Production(NamedTuple):
    """A production is one step: the literals that hold together, and for how long."""

    literals: frozenset[int]
    seconds: float = 0.0

    @property
    def reach(self) -> int:
        """Return the ticks before its end in which the step before must have held."""
        return round((CONFIG.within + self.seconds) / TICK)


Grammar = tuple[Production, ...]


def label_bits(matches: Floats, is_event: Floats) -> float:
    """Return the bits that say which spans are events, given the degree to which each one matches."""
    counts = np.array([matches, 1 - matches]) @ np.column_stack([is_event, 1 - is_event])
    if counts[0, 0] * counts[1, 1] < counts[0, 1] * counts[1, 0]:  # it matches what is not the behaviour
        counts = counts.sum(axis=0, keepdims=True)
    shares = counts.clip(0) / counts.sum(axis=1, keepdims=True).clip(1e-9)
    return CONFIG.label_weight * float(-xlogy(counts.clip(0), shares).sum() / math.log(2))


class Parser:
    """The parser matches grammars against a whole corpus at once, as `CompiledRule` does frame by frame."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.emissions, self._waiting = lru_cache(64)(self._emissions), lru_cache(64)(self._wait)

    def _emissions(self, step: Production) -> Floats:
        degrees = self.corpus.degrees[list(step.literals)].min(axis=0)
        if not step.seconds:
            return degrees
        lapse = 3  # ticks: a shorter one is forgiven
        bridged = _trailing(maximum_filter1d, degrees, lapse)
        ticks = round(step.seconds / TICK) + 1
        has_held = np.minimum(degrees, _trailing(minimum_filter1d, bridged, ticks + lapse - 1)) >= 0.5
        return has_held * _trailing(uniform_filter1d, bridged, ticks)

    def _wait(self, before: Grammar, reach: int) -> Floats:
        return np.roll(_trailing(maximum_filter1d, self.whole_matches(before), reach), 1)

    def whole_matches(self, grammar: Grammar) -> Floats:
        """Return, for each tick, the degree of the weakest step in the best parse that ends there."""
        last = self.emissions(grammar[-1])
        return np.minimum(last, self._waiting(grammar[:-1], grammar[-1].reach)) if grammar[:-1] else last

    def grammar_bits(self, grammar: Grammar) -> float:
        literal = math.log2(len(self.corpus.literals)) + 1
        return sum(
            len(step.literals) * literal + 1 + CONFIG.durations.index(step.seconds) / 2 for step in grammar
        )

    def bits(self, grammar: Grammar) -> float:
        matches = self.corpus.peaks(self.whole_matches(grammar))
        return self.grammar_bits(grammar) + label_bits(matches, self.corpus.is_event)


def _trailing(summary: Callable[..., Floats], degrees: Floats, ticks: int) -> Floats:
    return summary(degrees, ticks, origin=(ticks - 1) // 2)


def shortest_grammar(parser: Parser) -> tuple[float, Grammar]:
    """Return the bits of the shortest description that a beam search finds, and its grammar."""
    beam, bits, best, fruitless = [Grammar()], dict[Grammar, float](), (math.inf, Grammar()), 0
    for _ in range(CONFIG.rounds):
        edits = (edit for grammar in beam for edit in _edits(grammar, len(parser.corpus.literals)))
        new = [
            edit for edit in dict.fromkeys(edits) if edit not in bits and parser.grammar_bits(edit) < best[0]
        ]
        bits |= {grammar: parser.bits(grammar) for grammar in new}
        # Grammars of equal length are nearly always one grammar with its roles swapped.
        distinct = {round(bits[each], 1): each for each in reversed(new)}
        beam = [distinct[length] for length in sorted(distinct)[: CONFIG.beam]]
        shortest = min(new, key=bits.__getitem__, default=None)
        fruitless += 1
        if shortest and bits[shortest] < best[0]:
            best, fruitless = (bits[shortest], shortest), 0
        if fruitless > CONFIG.patience:
            break
    return best


def _edits(grammar: Grammar, literals: int) -> Iterator[Grammar]:
    for at in range(len(grammar) + 1) if len(grammar) < CONFIG.most_steps else ():
        for literal in range(literals):
            for seconds in CONFIG.durations[: 2 if grammar else None]:
                yield (*grammar[:at], Production(frozenset({literal}), seconds), *grammar[at:])
    for at, step in enumerate(grammar):
        toggled = (step.literals ^ {literal} for literal in range(literals))
        others = [step._replace(literals=each) for each in toggled if 0 < len(each) <= CONFIG.most_literals]
        for other in (*others, *(step._replace(seconds=seconds) for seconds in CONFIG.durations)):
            yield (*grammar[:at], other, *grammar[at + 1 :])
        if len(grammar) > 1:
            yield grammar[:at] + grammar[at + 1 :]
