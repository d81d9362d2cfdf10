"""This decides which incidents, and which of their files, the store no longer keeps."""

import time

from betimes.config.service import Storage
from betimes.service.storage.records import Incident
from betimes.service.storage.store import SHIFT_NOTE, Store

DAY_SECONDS = 86_400
_LOG_ROWS = 1000
_LOOSE = "FROM incidents INDEXED BY by_age WHERE is_settled AND NOT is_held"


def may_be_removed(incident: Incident) -> bool:
    return incident.is_settled and not incident.is_held


def expired(store: Store, limits: Storage, now: float) -> list[str]:
    """Return the ids of the incidents that are past their age. Only a confirmed one outlasts its pictures."""
    old, older = (now - days * DAY_SECONDS for days in (limits.keep_days, limits.keep_records_days))
    rows = store.rows(
        f"SELECT id {_LOOSE} AND stored_at < ? AND (stored_at < ? OR NOT is_confirmed)", old, older
    )
    return [id for (id,) in rows]


def with_expired_files(store: Store, limits: Storage, now: float) -> list[str]:
    """Return the ids of those whose files are past their age, then of the oldest, until the rest fit."""
    total = sum(size for (size,) in store.rows("SELECT total(bytes) FROM incidents INDEXED BY by_age"))
    oldest_first = f"""
        SELECT id, stored_at, sum(bytes) OVER (ORDER BY stored_at ROWS UNBOUNDED PRECEDING) - bytes AS freed
        {_LOOSE} AND bytes AND (stored_at < ? OR ? > 0)
    """
    old, excess = now - limits.keep_days * DAY_SECONDS, total - limits.max_gigabytes * 1e9
    rows = store.rows(
        f"SELECT id FROM ({oldest_first}) WHERE stored_at < ? OR freed < ?", old, excess, old, excess
    )
    return [id for (id,) in rows]


def expire_logs(store: Store, days: float) -> None:
    """Remove old entries of the trail and the hours watched."""
    # Their times are facts that no shift changes, so any setting forward of the clock is taken off.
    before = time.time() - max(float(store.note(SHIFT_NOTE) or 0), 0) - days * DAY_SECONDS
    for table, column in (("trail", "at"), ("watched", "start")):
        oldest = f"SELECT rowid FROM {table} ORDER BY rowid LIMIT {_LOG_ROWS}"
        store.write(
            ("expire", table), f"DELETE FROM {table} WHERE rowid IN ({oldest}) AND {column} < ?", before
        )
