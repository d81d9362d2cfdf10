"""These columns stand beside each incident's record, so that SQL can filter, count and expire incidents."""

import json

from betimes.service.storage.records import Incident, Query

_OF_STATUS = {
    "confirmed": "is_confirmed = 1",
    "open": "is_open",
    "unanswered": "is_unanswered",
    "false-alarm": "is_false_alarm",
    "held": "is_held",
    "withdrawn": "is_confirmed = 0",
    "all": "1",
}


def values_of(incident: Incident) -> tuple[object, ...]:
    """Return the columns from `kind` onwards, in the table's order."""
    flags = incident.has_status("open"), incident.is_unanswered, incident.is_false_alarm, incident.is_held
    sources = "".join(map(_marked, incident.sources))
    return incident.kind, sources, *flags, incident.stored_at, sum(incident.files.values())


def condition_of(query: Query) -> tuple[str, list[object]]:
    """Return the condition for all of a query but its `before`, and its values."""
    terms, values = [_OF_STATUS[query.status], "began_at >= ?"], list[object]([query.since])
    if query.kind is not None:
        is_rare = query.status not in ("confirmed", "withdrawn", "all")
        terms.append("+kind = ?" if is_rare else "kind = ?")  # the plus leaves it to the status's own index
        values.append(query.kind)
    for names in (None if query.source is None else [query.source], query.cameras):
        if names is not None:
            terms.append(f"({' OR '.join(['0', *['instr(sources, ?)'] * len(names)])})")
            values += map(_marked, names)
    return " AND ".join(terms), values


def _marked(name: str) -> str:
    """JSON holds no line break, so one name is never found inside another."""
    return f"\n{json.dumps(name)}\n"
