"""These checks find settings that are well formed, and would still let an incident go unseen or untold."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from betimes.config.hours import Hours
from betimes.config.service import Output
from betimes.kinds.fall import FALL
from betimes.kinds.shipped import SWITCHED_ON_BY
from betimes.pipeline.plan import CameraPlan

_MONDAY = datetime(2024, 1, 1)


def gaps_in(plan: CameraPlan, outputs: Sequence[Output]) -> Iterator[str]:
    """Yield each gap of one camera, in words."""
    camera = plan.camera
    asked_for = {place for spec in plan.specs for rule in spec.rules for _, place in rule.needs.places}
    for kind, zone_kind in (("trespass", "restricted"), ("loitering", "loitering")):
        names = {zone_kind, *(zone.name for zone in camera.zones if zone.kind == zone_kind)}
        names |= {line.name for line in camera.lines if line.kind == zone_kind}
        if SWITCHED_ON_BY[kind](camera) and asked_for.isdisjoint(names):
            yield f"it has a {zone_kind} zone or line, but does not watch for {kind}; add that to its detect"
    unheard: dict[str, list[str]] = {}
    for kind, spec in plan.kinds.items() if outputs else ():
        own = [output for output in outputs if output.covers(camera.name, kind)]
        # Outputs that pick their kinds leave the others to the console on purpose, but never a fall.
        is_meant = not own and kind != FALL and any(output.covers(camera.name) for output in outputs)
        if not is_meant and (gap := _first_gap(spec.hours, own)):
            unheard.setdefault(gap, []).append(kind)
    for gap, kinds in unheard.items():
        yield f"its {', '.join(kinds)} alerts reach nobody {gap}; add an output, or limit their hours"


def _first_gap(watched: Sequence[Hours], outputs: Sequence[Output]) -> str | None:
    if not outputs:
        return "at any time"
    if not all(output.hours for output in outputs):
        return None
    covered = [Hours.parse(text) for output in outputs for text in output.hours]

    def is_gap(moment: datetime) -> bool:
        is_watched = not watched or any(moment in each for each in watched)
        return is_watched and not any(moment in each for each in covered)

    week = [_MONDAY + timedelta(minutes=minute) for minute in range(7 * 24 * 60)]
    starts = (moment for moment in week if is_gap(moment) and not is_gap(moment - timedelta(minutes=1)))
    return f"at some hours, such as on {start:%A from %H:%M}" if (start := next(starts, None)) else None
