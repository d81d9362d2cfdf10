"""Learn from the falls that were marked as false alarms."""

import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

import typer

from betimes.cli import options
from betimes.cli.alerts import when
from betimes.cli.terminal import complain, notice, say, show_table
from betimes.config.settings import Camera
from betimes.core.errors import BetimesError
from betimes.core.types import Observation
from betimes.engine.model import Model
from betimes.kinds.fall import FALL
from betimes.kinds.registry import KindRegistry
from betimes.kinds.shipped import fall_model
from betimes.perception.io.observations import load_observations
from betimes.pipeline.camera import replay
from betimes.pipeline.plan import CameraPlan
from betimes.service.setup import ServiceSetup
from betimes.service.storage.records import TRACKS, Incident, Query
from betimes.service.storage.store import Store
from betimes.service.storage.trail import Trail
from betimes.training.fall.correction import Cues, FalseAlarm, correct
from betimes.training.fall.references import cues_by_person, shipped_references, takes_of


class _Stored(NamedTuple):
    """This is a confirmed fall, with the takes of its stored tracks."""

    incident: Incident
    takes: list[list[Observation]]

    def cues(self) -> list[Cues]:
        """Return the cues of whoever fell, whose id in a replay need not be the one that was stored."""
        people = [cues_by_person(take) for take in self.takes]
        ids = self.incident.confirmation.tracks[:1] if self.incident.confirmation else ()
        return [cues for each in people for cues in [each[id] for id in ids if id in each] or each.values()]


def command(
    target: options.Stored,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to before the last correction.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    model: options.ModelFile = None,
    store: options.StoreFolder = None,
) -> None:
    setup = ServiceSetup(target, store, model)
    if undo and dry_run:
        raise BetimesError("give --undo or --dry-run, not both")
    raise typer.Exit(_undo(setup) if undo else _learn(setup, dry_run))


def _learn(setup: ServiceSetup, dry_run: bool) -> int:
    if setup.model and FALL in setup.model.labels:
        raise BetimesError("this corrects the shipped fall model; for your own, add the clips to its labels")
    store, old = Store.existing(setup.store_folder), fall_model(setup.site_models.model())
    marks = list(store.find(Query("false-alarm")))
    marked = list(_with_tracks(marks, store))
    if skipped := len(marks) - len(marked):
        notice(
            f"{skipped} of the marked incidents are not falls, or have no stored tracks, and teach nothing."
        )
    before = [_alarms(setup, old, each) for each in marked]
    if not any(before):
        say("Nothing to learn: in a replay, the model raises no fall that is marked as a false alarm.")
        return 0
    real = (
        each
        for each in store.find(Query(kind=FALL))
        if each.outcome in ("hurt", "unhurt") or (each.is_held and not each.outcome)
    )
    falls = [*shipped_references(), *(cues for each in _with_tracks(real, store) for cues in each.cues())]
    strictest = max(_plan(setup, old, each).thresholds[FALL][1] for each in setup.site.cameras or [Camera()])
    result = correct(
        old, [FalseAlarm(each.cues(), each.incident.thresholds[1]) for each in marked], falls, strictest
    )
    after = [_alarms(setup, result.model, each) for each in marked]
    show_table(
        ["Began", "Source", "Replays that alarm now", "Would alarm", ""],
        (
            [*_names(each), f"{now} of {len(each.takes)}", then, _verdict(now, then, at in result.refused)]
            for at, (each, now, then) in enumerate(zip(marked, before, after, strict=True))
        ),
    )
    silenced, alarms = (
        sum(bool(now) and not then for now, then in zip(before, after, strict=True)),
        sum(map(bool, before)),
    )
    if result.lost or not silenced:
        complain("nothing was changed: no mark can be silenced without the risk of losing a real fall")
        notice("Check the marks. Where people lie down on purpose, draw a rest zone instead.")
        return 1
    say(f"In replays, {silenced} of {alarms} false alarms silenced; {result.falls} real falls kept.")
    say("The same movement on another day may still alarm.")
    if dry_run or (sys.stdin.isatty() and not typer.confirm("Use this from now on?")):
        say("Nothing was changed.")
        return 0
    file = setup.site_models.add(result.model)
    Trail(store).add(options.AT_THE_TERMINAL, "learned from false alarms", file.name)
    say(f"`watch` uses it from now on, and --undo takes it back: {file}")
    return 0


def _undo(setup: ServiceSetup) -> int:
    setup.site_models.undo()
    say(f"Undone. Falls are judged with {setup.site_models.newest() or 'the shipped model'}.")
    return 0


def _with_tracks(incidents: Iterable[Incident], store: Store) -> Iterator[_Stored]:
    for incident in incidents:
        file = store.path(incident.id, TRACKS)
        if incident.kind == FALL and incident.confirmation and file.is_file():
            yield _Stored(incident, takes_of(load_observations(file)))


def _plan(setup: ServiceSetup, model: Model, camera: Camera) -> CameraPlan:
    return CameraPlan(camera, "pose", KindRegistry(None, setup.site, model).specs([FALL], camera), [FALL])


def _alarms(setup: ServiceSetup, model: Model, stored: _Stored) -> int:
    """Return how many takes confirm a fall, with all that its camera runs: zones, gates and rules too."""
    own = (each for each in setup.site.cameras if each.name == stored.incident.source)
    plan = _plan(setup, model, next(own, Camera()))
    alerts = ((alert for step in replay("", take, plan) for alert in step.alerts) for take in stored.takes)
    # A camera would have gone on past the end of the stored tracks, so nothing is decided by that end.
    return sum(any(alert.stage == "confirmed" and not alert.at_end for alert in each) for each in alerts)


def _names(stored: _Stored) -> list[str]:
    return [
        when(stored.incident.began_at, 0) if stored.incident.began_at else "not known",
        stored.incident.source,
    ]


def _verdict(now: int, then: int, is_refused: bool) -> str:
    if is_refused and now:
        return "refused: it looks like a real fall"
    return "quiet already" if not now else "not silenced" if then else "silenced"
