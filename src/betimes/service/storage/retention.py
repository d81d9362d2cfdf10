"""This decides which incidents the store no longer keeps."""

from betimes.config.service import Storage
from betimes.service.storage.records import Incident, Query
from betimes.service.storage.store import Store

DAY_SECONDS = 86_400


def may_be_removed(incident: Incident) -> bool:
    return incident.is_settled and not incident.is_held


def expired(store: Store, limits: Storage, now: float) -> list[str]:
    """The ids of those past their age, then of the oldest with files, until the rest fit."""
    excess, removable = -limits.max_gigabytes * 1e9, []
    for incident in store.find(Query("all")):
        excess += (size := sum(incident.files.values()))
        if may_be_removed(incident):
            removable.append((incident.stored_at, incident.id, size))
    chosen = []
    for stored_at, incident_id, size in sorted(removable):
        if now - stored_at > limits.keep_days * DAY_SECONDS or (excess > 0 and size):
            chosen.append(incident_id)
            excess -= size
    return chosen
