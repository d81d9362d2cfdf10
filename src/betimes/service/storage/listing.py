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
_INDEX_OF_STATUS = {"open": "open", "unanswered": "waiting", "false-alarm": "marked", "held": "held"}


def values_of(incident: Incident) -> tuple[object, ...]:
    """Return the columns from `kind` onwards, in the table's order."""
    flags = incident.has_status("open"), incident.is_unanswered, incident.is_false_alarm, incident.is_held
    sources = "".join(map(_marked, incident.sources))
    return incident.kind, sources, *flags, incident.stored_at, sum(incident.files.values())


def index_for(query: Query) -> str:
    """Return the index that holds all that a query asks about, which SQLite would not always choose."""
    if query.status == "all":
        return "by_time" if query.kind is None else "by_kind"
    return _INDEX_OF_STATUS.get(query.status, "by_stage" if query.kind is None else "by_both")


def condition_of(query: Query) -> tuple[str, list[object]]:
    """Return the condition for all of a query but its `before`, and its values."""
    terms, values = [_OF_STATUS[query.status], "began_at >= ?"], list[object]([query.since])
    if query.kind is not None:
        terms.append("kind = ?")
        values.append(query.kind)
    for names in (None if query.source is None else [query.source], query.cameras):
        if names is not None:
            terms.append(f"({' OR '.join(['0', *['instr(sources, ?)'] * len(names)])})")
            values += map(_marked, names)
    return " AND ".join(terms), values


def _marked(name: str) -> str:
    """JSON holds no line break, so one name is never found inside another."""
    return f"\n{json.dumps(name)}\n"
