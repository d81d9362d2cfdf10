"""This fits the columns of a model's table to named cues."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betimes import fuzzy
from betimes.core.types import Bools, Floats
from betimes.engine.model import Column, Inference, Row
from betimes.features.stream import Cue
from betimes.fuzzy.fitting import LinearFit, fit_linear


@dataclass(frozen=True)
class FittedColumns:
    """This holds a linear fit, and stores each of its columns as part of S."""

    cues: Sequence[str]
    fit: LinearFit

    def column(self, index: int, name: str, inference: Inference, needs_start: bool = False) -> Column:
        s, weights, usual, midpoint, gain = self.fit.column(
            index, fuzzy.IMPLICATIONS[inference.implication], inference.structure
        )
        degrees = np.split(s, np.flatnonzero(self.fit.partitions.is_unknown) + 1)
        rows = {
            cue: Row(weight=weights[at], usual=round(float(usual[at]), 3), s=degrees[at].tolist())
            for at, cue in sorted(enumerate(self.cues), key=lambda item: -weights[item[0]])
            if weights[at]
        }
        return Column(name=name, midpoint=midpoint, gain=gain, needs_start=needs_start, rows=rows)


def fit_columns(
    cues: Sequence[Cue],
    terms: dict[str, list[float]],
    values: Floats,
    targets: Floats | Bools,
    weights: Floats,
    smoothness: float,
    iterations: int = 200,
    allowed: Bools | None = None,
) -> FittedColumns:
    """Fit some cues' values as `fit_linear` does, each in the direction that its words allow."""
    peaks, directions = [terms[cue.name] for cue in cues], [cue.direction for cue in cues]
    fit = fit_linear(peaks, values, targets, weights, smoothness, iterations, directions, allowed)
    return FittedColumns([cue.name for cue in cues], fit)
