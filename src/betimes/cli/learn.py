"""Learn from the falls that were marked as false alarms."""

from collections.abc import Iterator
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.terminal import complain, notice, say
from betimes.core.errors import BetimesError
from betimes.kinds.fall import FALL
from betimes.kinds.shipped import fall_model
from betimes.perception.io.observations import load_observations
from betimes.service.setup import ServiceSetup
from betimes.service.storage.records import TRACKS, Incident, Query
from betimes.service.storage.store import Store
from betimes.training.fall.correction import Cues, FalseAlarm, correct
from betimes.training.fall.references import cues_by_person, shipped_references


def command(
    target: options.Stored,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to before the last correction.")] = False,
    model: options.ModelFile = None,
    store: options.StoreFolder = None,
) -> None:
    setup = ServiceSetup(target, store, model)
    raise typer.Exit(_undo(setup) if undo else _learn(setup))


def _learn(setup: ServiceSetup) -> int:
    if setup.model and FALL in setup.model.labels:
        raise BetimesError("this corrects the shipped fall model; for your own, add the clips to its labels")
    store = Store.existing(setup.store_folder)
    marked = list(store.find(Query("false-alarm")))
    alarms = [FalseAlarm(cues, each.thresholds[1]) for each in marked for cues in _cues_of(each, store)]
    if skipped := len(marked) - len(alarms):
        notice(
            f"{skipped} of the marked incidents are not falls, or have no stored tracks, and teach nothing."
        )
    held = [incident for incident in store.find(Query("held")) if not incident.is_false_alarm]
    falls = [*shipped_references(), *(cues for each in held for cues in _cues_of(each, store))]
    result = correct(fall_model(setup.site_models.model()), alarms, falls)
    if not result.alarms:
        say("Nothing to learn: the model raises no fall that is marked as a false alarm.")
        return 0
    if result.lost or not result.silenced:
        cost = f"lose {result.lost} of {result.falls}" if result.lost else "lose"
        complain(
            f"nothing was changed: silencing these would {cost} reference falls, which look too like them"
        )
        notice("Check the marks. Where people lie down on purpose, draw a rest zone instead.")
        return 1
    file = setup.site_models.add(result.model)
    say(f"{result.silenced} of {result.alarms} false alarms silenced; {result.falls} reference falls kept.")
    say(f"`watch` uses it from now on, and --undo takes it back: {file}")
    return 0


def _undo(setup: ServiceSetup) -> int:
    setup.site_models.undo()
    say(f"Undone. Falls are judged with {setup.site_models.newest() or 'the shipped model'}.")
    return 0


def _cues_of(incident: Incident, store: Store) -> Iterator[Cues]:
    file, confirmation = store.path(incident.id, TRACKS), incident.confirmation
    if incident.kind == FALL and confirmation and file.is_file():
        people = cues_by_person(load_observations(file))
        yield from (people[track] for track in confirmation.tracks[:1] if track in people)
