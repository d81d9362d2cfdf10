"""These checks find the mistakes in a site's rules and cameras that their form alone does not show."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError

from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.config.service import BED_EXIT, INACTIVITY
from betimes.config.settings import Behaviour
from betimes.engine.rules.matching import CompiledRule
from betimes.kinds.registry import KindRegistry


def mistakes_in(registry: KindRegistry) -> Iterator[str]:
    """Yield every mistake in the registry's site, in words."""
    site = registry.site
    yield from _repeats("rule", [rule.name for rule in site.rules])
    yield from _repeats("camera", [plain_name(camera.name) for camera in site.cameras])
    yield from _rule_mistakes(registry)
    try:
        registry.with_dependencies(list(registry.rules))
    except CycleError as error:
        yield f"these rules name each other in a circle: {', '.join(error.args[1][1:])}"
        return
    yield from _setting_mistakes(registry, site.behaviours)
    yield from _routing_mistakes(registry)
    for camera in site.cameras:
        problems = [registry.obstacle(kind, camera) for kind in camera.detect]
        names = [zone.name for zone in camera.zones] + [line.name for line in camera.lines]
        problems += [*_repeats("zone or line", names), *_setting_mistakes(registry, camera.behaviours)]
        yield from (f"camera {camera.name!r}: {problem}" for problem in problems if problem)


def _rule_mistakes(registry: KindRegistry) -> Iterator[str]:
    for rule in registry.site.rules:
        compiled = registry.compiled[rule.name]
        yield from (f"rule {rule.name!r}: {mistake}" for mistake in compiled.mistakes)
        for sort, place in sorted(compiled.needs.places):
            names = [name for camera in registry.site.cameras for name in camera.place_names(sort)]
            if place not in names:
                yield f"rule {rule.name!r}: {unknown(sort, place, names)}"
        if rule.name in compiled.needs.kinds and rule.name not in registry.actions:
            yield f"rule {rule.name!r}: it names itself"


def _setting_mistakes(registry: KindRegistry, behaviours: dict[str, Behaviour]) -> Iterator[str]:
    for kind, behaviour in behaviours.items():
        if kind not in registry.kinds:
            yield f"behaviours: {unknown('kind', kind, registry.kinds)}"
            continue
        rule, given = registry.rules.get(kind), behaviour.model_extra or {}
        own = {key: value for each in registry.rules_of(kind) for key, value in each.settings.items()}
        for key in sorted(given.keys() - own.keys()):
            yield f"behaviours, {kind}: {unknown('key', key, [*Behaviour.model_fields, *own])}"
        if rule and not registry.compiled[kind].mistakes:
            mistakes = CompiledRule(rule, registry.kinds, given).mistakes
            yield from (f"behaviours, {kind}: {mistake}" for mistake in mistakes)


def _routing_mistakes(registry: KindRegistry) -> Iterator[str]:
    site = registry.site
    yield from _repeats("output", [output.name for output in site.outputs])
    cameras = [plain_name(camera.name) for camera in site.cameras]
    for kind, section in ((INACTIVITY, site.inactivity), (BED_EXIT, site.bed_exit)):
        for name in sorted(set(section.cameras if section else ()).difference(cameras)):
            yield f"{kind}: {unknown('camera', name, cameras)}"
    if site.bed_exit:
        chosen = [camera for camera in site.cameras if plain_name(camera.name) in site.bed_exit.cameras]
        for camera in (camera for camera in chosen if not camera.zones_of("rest")):
            yield f"{BED_EXIT}: camera {camera.name!r} needs a rest zone round the bed"
        if not chosen and not any(camera.zones_of("rest") for camera in site.cameras):
            yield f"{BED_EXIT}: no camera has a rest zone; draw one round the bed"
    for output in site.outputs:
        for what, given, names in (
            ("camera", output.cameras, cameras),
            ("kind", output.kinds, [*registry.kinds, INACTIVITY, BED_EXIT]),
        ):
            for name in sorted(set(given).difference(names)):
                yield f"output {output.name!r}: {unknown(what, name, names)}"


def _repeats(what: str, names: Sequence[str]) -> list[str]:
    return [f"more than one {what} is named {name!r}" for name in sorted(set(names)) if names.count(name) > 1]
