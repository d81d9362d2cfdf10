"""The registry knows every kind that could run, and makes a `KindSpec` of each that is wanted."""

import math
from collections.abc import Sequence
from functools import cached_property
from graphlib import TopologicalSorter

from betimes.config.hours import Hours
from betimes.config.loading import unknown
from betimes.config.settings import Behaviour, Camera, Rule, Site
from betimes.core.types import PEOPLE
from betimes.engine.lifecycles import AtSpot, Lifecycle, UntilGone, WhileSeen
from betimes.engine.model import Action, Model
from betimes.engine.rules.matching import CompiledRule
from betimes.engine.scorer import Scorer
from betimes.engine.spec import Gate, KindSpec, Trigger
from betimes.features.cue_sets import PERCEPTION_OF
from betimes.kinds import shipped
from betimes.kinds.assault import gates as assault_gates
from betimes.kinds.fall import gates as fall_gates
from betimes.kinds.fall.lifecycle import FallLifecycle

_SENSITIVITY_SPAN = 6.0  # of a threshold's log-odds, from sensitivity 0 to 1
# By the `lasts` of an action or a rule.
_LIFECYCLES: dict[str, tuple[type[Lifecycle], Sequence[Gate]]] = {
    "until-up": (FallLifecycle, fall_gates.GATES),
    "while-seen": (WhileSeen, ()),
    "at-spot": (AtSpot, ()),
    "until-gone": (UntilGone, ()),
}


class KindRegistry:
    """The registry holds the shipped kinds and the user's, which stand in for shipped ones of their names."""

    def __init__(
        self, model: Model | None = None, site: Site | None = None, site_model: Model | None = None
    ) -> None:
        """`site_model` replaces the shipped fall model, without becoming one of the user's own kinds."""
        self.site, self.own = site or Site(), shipped.labels_of_model(model) if model else []
        self.perception = model.perception if model else "pose"
        self.usual = model.usual if model else None
        models = []
        if self.perception == "pose":
            models = [shipped.fall_model(site_model), shipped.shipped_model(shipped.ASSAULT)]
        self._tables = [table for each in models if each.labels[0] not in self.own for table in each.tables]
        self._tables += model.tables if model else []
        # Where several tables have an action, the first one's triggers serve for all.
        self.actions: dict[str, Action] = {}
        for action in (action for table in self._tables for action in table.actions):
            self.actions.setdefault(action.label, action)
        learned = shipped.LEARNED_KINDS if models else ()
        rules = [
            rule for rule in shipped.shipped_rules() if rule.name in learned or rule.name not in self.actions
        ]
        # A learned kind's shipped rule holds cases that nobody means to lose, so a user's adds to it.
        self.kept = {
            r.name: r
            for r in rules
            if r.name in learned and any(r.name == own.name for own in self.site.rules)
        }
        self.rules = {rule.name: rule for rule in [*rules, *self.site.rules]}
        self.kinds = list(dict.fromkeys([*shipped.DEFAULT_KINDS, *self.actions, *self.rules]))

    @cached_property
    def compiled(self) -> dict[str, CompiledRule]:
        """Return every rule, compiled with its default settings."""
        return {name: CompiledRule(rule, self.kinds) for name, rule in self.rules.items()}

    def rules_of(self, kind: str) -> list[Rule]:
        return [rules[kind] for rules in (self.kept, self.rules) if kind in rules]

    def defaults(self, camera: Camera, boxes_only: bool) -> list[str]:
        """Return the kinds that run on a camera when none is asked for."""
        placed = [kind for kind, is_wanted in shipped.SWITCHED_ON_BY.items() if is_wanted(camera)]
        kinds = [*shipped.DEFAULT_KINDS, *placed, *(r.name for r in self.site.rules if r.alerts), *self.own]
        return [
            kind
            for kind in kinds
            if not (boxes_only and kind in shipped.NOT_DEFAULT_FOR_BOXES)
            and not self.obstacle(kind, camera, boxes_only)
        ]

    def specs(self, kinds: Sequence[str], camera: Camera) -> list[KindSpec]:
        """Return the specs of some kinds and of all that they name, each after those that it names."""
        needed, scorers = self.with_dependencies(kinds), []
        for table in self._tables:
            if actions := [action for action in table.actions if action.label in needed]:
                scorers.append(Scorer(table.model_copy(update={"actions": actions})))
        return [self._spec(name, scorers, self.site.behaviour(camera, name)) for name in needed]

    def with_dependencies(self, kinds: Sequence[str]) -> list[str]:
        """Return the kinds and all that they name, each after those that it names."""
        graph: dict[str, list[str]] = {}
        waiting = list(kinds)
        while waiting:
            if (name := waiting.pop()) not in graph:
                graph[name] = sorted(self.compiled[name].needs.kinds - {name}) if name in self.rules else []
                waiting += graph[name]
        return list(TopologicalSorter(graph).static_order())

    def obstacle(self, kind: str, camera: Camera, boxes_only: bool = False) -> str | None:
        """Say why a kind cannot run on a camera, if it cannot."""
        if kind not in self.kinds:
            offered = [name for name in self.kinds if name not in self.rules or self.rules[name].alerts]
            return unknown("kind", kind, offered)
        no_skeletons = f"{kind} needs skeletons, and this model uses {self.perception} perception"
        for name in self.with_dependencies([kind]):
            if name not in self.rules:
                if name not in self.actions:
                    return no_skeletons
                continue
            needs = self.compiled[name].needs
            if any(PERCEPTION_OF[cues] != self.perception for cues in needs.cue_sets):
                return no_skeletons
            if needs.sorts - PEOPLE and self.perception != "pose":
                return f"{kind} follows more than people, and this model uses {self.perception} perception"
            if needs.motion_baseline and boxes_only:
                return f"{kind} needs video, not a track file"
            if needs.motion_baseline and not (camera.usual or self.usual):
                return (
                    f"{kind} needs to know what is usual: run `betimes usual`, and give its file as --model"
                )
            places = {place for _, place in needs.places} - needs.optional_places
            if missing := places.difference(camera.place_names()):
                return f"{kind} needs a zone or line of the name or kind {min(missing)!r} in --config"
        return None

    def _spec(self, name: str, scorers: Sequence[Scorer], settings: Behaviour) -> KindSpec:
        sources: list[Scorer | CompiledRule] = [
            scorer for scorer in scorers if any(action.label == name for action in scorer.table.actions)
        ]
        sources += (CompiledRule(rule, self.kinds, settings.model_extra) for rule in self.rules_of(name))
        if action := self.actions.get(name):
            early, confirmed = (
                Trigger(s.threshold, s.hold, s.monotone) for s in (action.early, action.confirmed)
            )
            lifecycle, gates = _LIFECYCLES[action.lasts]
        else:
            rule = self.rules[name]
            early, confirmed = Trigger(rule.early_at), Trigger(rule.confirm_at)
            lifecycle, gates = _LIFECYCLES[rule.lasts]
        if name == shipped.ASSAULT:
            gates = assault_gates.GATES
        if shift := _SENSITIVITY_SPAN * (0.5 - settings.sensitivity):
            early, confirmed = (_shifted(trigger, shift) for trigger in (early, confirmed))
        hours = [Hours.parse(text) for text in settings.hours]
        return KindSpec(name, sources, gates, lifecycle, early, confirmed, hours)


def _shifted(trigger: Trigger, log_odds: float) -> Trigger:
    threshold = trigger.threshold
    return trigger._replace(threshold=threshold / (threshold + (1 - threshold) * math.exp(-log_odds)))
