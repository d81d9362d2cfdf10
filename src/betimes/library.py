"""Choose what to run from the shipped behaviours, a user's model and their site's settings."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from pathlib import Path

from betimes.behaviours.incidents import Trigger
from betimes.behaviours.judge import Kind, Selection
from betimes.behaviours.model import UNUSUAL, Model, Usual
from betimes.behaviours.rules.matching import CompiledRule
from betimes.behaviours.scorer import Scorer
from betimes.cues.sets import PERCEPTION_OF
from betimes.errors import BetimesError
from betimes.files import read_text, typed_path
from betimes.site.fields import plain_name
from betimes.site.hours import Hours
from betimes.site.reading import parse_site, unknown
from betimes.site.settings import Behaviour, Camera, Site
from betimes.types import PEOPLE

DEFAULT_KINDS = ("fall", "assault", "snatch", "scatter")
_SWITCHED_ON_BY = {"trespass": "restricted", "loitering": "loitering"}  # a place of this kind
_SENSITIVITY_SPAN = 6.0  # of a threshold's log-odds, from sensitivity 0 to 1


def load_model(file: Path) -> Model:
    return Model.parse(read_text(file), str(file))


def _shipped(name: str) -> str:
    return files("betimes.behaviours").joinpath(name).read_text("utf-8")


@cache
def shipped_model(kind: str = "fall") -> Model:
    return Model.parse(_shipped(f"{kind}.json"), f"{kind}.json")


@cache
def _shipped_site() -> Site:
    site, mistakes = parse_site(_shipped("shipped.toml"))
    assert not mistakes, mistakes
    return site


class Library:
    """Every kind that could run. A user's action or rule stands in for a shipped one of its name."""

    def __init__(
        self,
        model: Model | None = None,
        site: Site | None = None,
        fall: Model | None = None,
        folder: Path = Path(),
    ) -> None:
        """`fall` replaces the shipped fall model, without becoming one of the user's own kinds.

        Files that the site names are looked for in `folder`.
        """
        self.site, self.own = site or Site(), model.labels if model else []
        self._usual, self._folder = model.usual if model else None, folder
        self.perception = model.perception if model else "pose"
        models = (
            [fall or shipped_model("fall"), shipped_model("assault")] if self.perception == "pose" else []
        )
        self._tables = [table for each in models if each.labels[0] not in self.own for table in each.tables]
        self._tables += model.tables if model else []
        self._actions = {action.label: action for table in self._tables for action in table.actions}
        shipped = [rule for rule in _shipped_site().rules if models or rule.name not in self._actions]
        self._rules = {rule.name: rule for rule in [*shipped, *self.site.rules]}
        self.kinds = list(dict.fromkeys([*DEFAULT_KINDS, *self._actions, *self._rules]))

    def select(
        self, camera: Camera | None = None, detect: Sequence[str] = (), boxes_only: bool = False
    ) -> Selection:
        camera = camera or Camera()
        asked = list(dict.fromkeys(filter(None, map(plain_name, detect)))) or camera.detect
        for problem in (self._problem(kind, camera, boxes_only) for kind in asked):
            if problem:
                raise BetimesError(problem)
        # From boxes alone, a fall cannot be told from a walk under a high camera, so it must be asked for.
        defaults = [kind for kind in self._defaults(camera) if not (boxes_only and kind == "fall")]
        kinds = asked or [kind for kind in defaults if not self._problem(kind, camera, boxes_only)]
        taught = [label for label in self.own if label in self._actions]
        kinds = list(dict.fromkeys([*kinds, *(taught if set(kinds).isdisjoint(self.own) else [])]))
        needed = self._needed(kinds)
        rules = [
            CompiledRule(self._rules[name], self.kinds, self.site.behaviour(camera, name).model_extra)
            for name in needed
            if name in self._rules
        ]
        chosen = {name: self._kind(name, self.site.behaviour(camera, name)) for name in kinds}
        usual = self._usual_of(camera)
        scorers = list(self._scorers(needed))
        return Selection(self.perception, scorers, rules, chosen, camera, usual.habits if usual else None)

    def mistakes(self) -> Iterator[str]:
        """Those in the site's rules and cameras that its form alone does not show."""
        yield from _repeats("rule", [rule.name for rule in self.site.rules])
        yield from _repeats("camera", [plain_name(camera.name) for camera in self.site.cameras])
        for rule in self.site.rules:
            compiled = self._compiled[rule.name]
            yield from (f"rule {rule.name!r}: {mistake}" for mistake in compiled.mistakes)
            for sort, place in sorted(compiled.needs.places):
                names = [name for camera in self.site.cameras for name in _place_names(camera, sort)]
                if place not in names:
                    yield f"rule {rule.name!r}: {unknown(sort, place, names)}"
            if rule.name in compiled.needs.kinds and rule.name not in self._actions:
                yield f"rule {rule.name!r}: it names itself"
        try:
            self._needed(list(self._rules))
        except CycleError as error:
            yield f"these rules name each other in a circle: {', '.join(error.args[1][1:])}"
            return
        yield from self._setting_mistakes(self.site.behaviours)
        yield from self._routing_mistakes()
        for camera in self.site.cameras:
            problems = [self._problem(kind, camera) for kind in camera.detect]
            problems += _repeats(
                "zone or line", [zone.name for zone in camera.zones] + [line.name for line in camera.lines]
            )
            problems += self._setting_mistakes(camera.behaviours)
            yield from (f"camera {camera.name!r}: {problem}" for problem in problems if problem)

    @cached_property
    def _compiled(self) -> dict[str, CompiledRule]:
        return {name: CompiledRule(rule, self.kinds) for name, rule in self._rules.items()}

    def _defaults(self, camera: Camera) -> list[str]:
        placed = [
            kind for kind, place in _SWITCHED_ON_BY.items() if place in _place_names(camera, "zone or line")
        ]
        placed += ["wrong-way"] * any(zone.direction for zone in camera.zones) + [UNUSUAL] * bool(
            camera.usual
        )
        return [*DEFAULT_KINDS, *placed, *(rule.name for rule in self.site.rules if rule.alerts), *self.own]

    def _usual_of(self, camera: Camera) -> Usual | None:
        if not camera.usual:
            return self._usual
        if not (usual := load_model(file := typed_path(self._folder, camera.usual)).usual):
            raise BetimesError(f"{file}: not a file that `betimes usual` wrote")
        return usual

    def _needed(self, kinds: Sequence[str]) -> list[str]:
        """The kinds and all that they name, each after those that it names."""
        graph: dict[str, list[str]] = {}
        waiting = list(kinds)
        while waiting:
            if (name := waiting.pop()) not in graph:
                graph[name] = sorted(self._compiled[name].needs.kinds - {name}) if name in self._rules else []
                waiting += graph[name]
        return list(TopologicalSorter(graph).static_order())

    def _problem(self, kind: str, camera: Camera, boxes_only: bool = False) -> str | None:
        """Why a kind cannot run on a camera."""
        if kind not in self.kinds:
            return unknown(
                "kind", kind, [k for k in self.kinds if k not in self._rules or self._rules[k].alerts]
            )
        for name in self._needed([kind]):
            needs = self._compiled[name].needs if name in self._rules else None
            is_unknown = name not in self._actions and name not in self._rules
            if is_unknown or (
                needs and any(PERCEPTION_OF[cues] != self.perception for cues in needs.cue_sets)
            ):
                return f"{kind} needs skeletons, and this model uses {self.perception} perception"
            if needs and needs.sorts - PEOPLE and self.perception != "pose":
                return f"{kind} follows more than people, and this model uses {self.perception} perception"
            if needs and needs.habits and boxes_only:
                return f"{kind} needs video, not a track file"
            if needs and needs.habits and not (camera.usual or self._usual):
                return (
                    f"{kind} needs to know what is usual: run `betimes usual`, and give its file as --model"
                )
            places = {place for _, place in needs.places} - needs.optional_places if needs else set()
            for place in sorted(places.difference(_place_names(camera, "zone or line"))):
                return f"{kind} needs a zone or line of the name or kind {place!r} in --config"
        return None

    def _setting_mistakes(self, behaviours: dict[str, Behaviour]) -> Iterator[str]:
        for kind, behaviour in behaviours.items():
            if kind not in self.kinds:
                yield f"behaviours: {unknown('kind', kind, self.kinds)}"
                continue
            rule, given = self._rules.get(kind), behaviour.model_extra or {}
            own = rule.settings if rule else {}
            for key in sorted(given.keys() - own.keys()):
                yield f"behaviours, {kind}: {unknown('key', key, [*Behaviour.model_fields, *own])}"
            if rule and not self._compiled[kind].mistakes:
                yield from (
                    f"behaviours, {kind}: {mistake}"
                    for mistake in CompiledRule(rule, self.kinds, given).mistakes
                )

    def _routing_mistakes(self) -> Iterator[str]:
        yield from _repeats("output", [output.name for output in self.site.outputs])
        cameras = [plain_name(camera.name) for camera in self.site.cameras]
        for output in self.site.outputs:
            for what, given, names in (
                ("camera", output.cameras, cameras),
                ("kind", output.kinds, self.kinds),
            ):
                for name in sorted(set(given).difference(names)):
                    yield f"output {output.name!r}: {unknown(what, name, names)}"

    def _scorers(self, needed: Sequence[str]) -> Iterator[Scorer]:
        for table in self._tables:
            if actions := [action for action in table.actions if action.label in needed]:
                yield Scorer(table.model_copy(update={"actions": actions}))

    def _kind(self, name: str, settings: Behaviour) -> Kind:
        if name not in self._actions:
            rule = self._rules[name]
            triggers, lasts = [Trigger(rule.early_at), Trigger(rule.confirm_at)], str(rule.lasts)
        else:
            action = self._actions[name]
            triggers = [
                Trigger(each.threshold, each.hold, each.monotone) for each in (action.early, action.confirmed)
            ]
            lasts = action.lasts
        if shift := _SENSITIVITY_SPAN * (0.5 - settings.sensitivity):
            triggers = [t._replace(threshold=_shifted(t.threshold, shift)) for t in triggers]
        return Kind(triggers[0], triggers[1], lasts, [Hours.parse(text) for text in settings.hours])


def _place_names(camera: Camera, sort: str) -> list[str]:
    names = [name for zone in camera.zones if "zone" in sort for name in (zone.name, zone.kind)]
    return names + [name for line in camera.lines if "line" in sort for name in (line.name, line.kind)]


def _repeats(what: str, names: Sequence[str]) -> list[str]:
    return [f"more than one {what} is named {name!r}" for name in sorted(set(names)) if names.count(name) > 1]


def _shifted(threshold: float, log_odds: float) -> float:
    return threshold / (threshold + (1 - threshold) * math.exp(-log_odds))
