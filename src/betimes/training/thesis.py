"""This is the thesis's own configuration, as far as it could be reconstructed."""

from collections.abc import Sequence

import numpy as np

from betimes import fuzzy
from betimes.engine.model import Action, Column, Detector, Inference, Row, Table
from betimes.features.body.silhouette import THESIS
from betimes.fuzzy.fitting import place_terms
from betimes.training.actions import ActionExample, ActionRecipe
from betimes.training.recipe import TableMaker

_STATES, _CORE = 5, 0.5
_EARLY, _CONFIRMED = 0.7, 0.8
_TAU, _RISING_SECONDS = 0.1, 0.08


class ThesisRecipe(ActionRecipe):
    """This takes S from histograms of m1..m5, and fires when the raw product rises past a threshold."""

    inference = Inference(implication="lukasiewicz", structure="harsh")

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__(THESIS, labels)

    def fit(self, examples: Sequence[ActionExample]) -> TableMaker | None:
        labels, rows = self.gather(examples)
        if not rows:
            return None
        placed = (place_terms(values, rows.weights, _STATES) or [0.0, 1.0] for values in rows.values.T)
        terms = dict(zip(THESIS.names, placed, strict=True))
        partitions = fuzzy.Partitions(list(terms.values()), _CORE)
        r = partitions(rows.values)
        actions = []
        for label, targets in zip(labels, rows.targets.T, strict=True):
            histogram, usual = (targets == 1) * rows.weights @ r, r.mean(axis=0)
            table_rows = {}
            for cue, name in enumerate(terms):
                own = partitions.cue_of_term == cue
                s = histogram[own] / max(histogram[own].max(), 1e-9)
                implied = fuzzy.reichenbach(usual[own], s)
                table_rows[name] = Row(
                    weight=1, usual=round(float(implied.mean()), 3), s=np.round(s, 3).tolist()
                )
            columns = [Column(name="histograms", rows=table_rows)]
            early, confirmed = (
                Detector(threshold=threshold, tau=_TAU, hold=_RISING_SECONDS, monotone=True, columns=columns)
                for threshold in (_EARLY, _CONFIRMED)
            )
            actions.append(Action(label=label, lasts="while-seen", early=early, confirmed=confirmed))
        return lambda inference: [
            Table(cues=THESIS.name, inference=inference, core=_CORE, terms=terms, actions=actions)
        ]
