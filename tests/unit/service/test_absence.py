"""`inactivity` and `bed-exit`, on cameras whose statuses the test sets."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest

from betimes.pipeline.plan import RunOptions, SiteSettings, build_plan
from betimes.service.absence import AbsenceWatch
from betimes.service.cameras.messages import CameraStatus, Presence
from tests.support.office import Office

EMPTY, MOVING = Presence(), Presence(True, True, is_out_of_bed=True)
IN_BED = Presence(True, is_in_bed=True)
CAMERA = """
[[cameras]]
name = "room"
zones = [{ name = "bed", kind = "rest", points = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]] }]
"""


class Room:
    name = "room"

    def __init__(self, folder, settings, hour):
        parsed = SiteSettings.parse(settings + CAMERA, Path("site.toml"))
        self._site, self.plan = (
            parsed.site,
            build_plan(parsed, RunOptions(["fall"], None, *parsed.site.cameras)),
        )
        self._office, self._now, self.alerts = Office(folder), datetime(2026, 3, 2, hour), []
        self.restart()

    def restart(self):
        self._watch = AbsenceWatch(self._office.store, self._office.incidents)

    def shows(self, presence, minutes, problem=None):
        """Return how each incident so far stands."""
        self.status = CameraStatus(
            problem, problem != "no picture", True, None, 0, {}, 0, 0, {}, False, presence
        )
        for _ in range(round(minutes * 60)):
            self._now += timedelta(seconds=1)
            self._watch.update(self._site, {"room": self}, 1.0, self._now)
        return [each.alerts[-1].reason or each.kind for each in self._office.incidents.live_incidents()]


def test_both_are_off_until_set(tmp_path):
    room = Room(tmp_path, "", 23)
    room.shows(IN_BED, 1)
    room.shows(MOVING, 1)
    assert room.shows(EMPTY, 120) == []


def test_inactivity_counts_only_watched_time_and_outlasts_a_restart(tmp_path):
    room = Room(tmp_path, "inactivity.minutes = 30", 12)
    assert (
        room.shows(EMPTY, 20) == room.shows(EMPTY, 60, "no picture") == room.shows(EMPTY, 60, "covered") == []
    )
    room.restart()
    assert room.shows(EMPTY, 9) == [] and room.shows(IN_BED, 3) == ["inactivity"]
    assert room.shows(EMPTY, 60) == ["inactivity"] and room.shows(MOVING, 0.1) == ["seen again"]


@pytest.mark.parametrize(
    ("morning", "problem", "expected"),
    [(EMPTY, None, ["inactivity"]), (MOVING, None, []), (EMPTY, "no picture", [])],
)
def test_no_sign_by_a_time_of_day(tmp_path, morning, problem, expected):
    room = Room(tmp_path, 'inactivity = { by = "8:00", since = "7:00" }', 6)
    room.shows(MOVING, 1)
    room.shows(EMPTY, 60)
    assert room.shows(morning, 50, problem) == [] and room.shows(EMPTY, 15) == expected


@pytest.mark.parametrize(("hour", "expected"), [(23, ["bed-exit"]), (12, [])])
def test_bed_exit_needs_a_seen_exit_in_its_hours(tmp_path, hour, expected):
    room = Room(tmp_path, "bed-exit.minutes = 5", hour)
    room.shows(IN_BED, 1)
    assert room.shows(EMPTY, 10) == []  # under a blanket
    for minutes in (4, 6):
        assert room.shows(IN_BED, 1) == room.shows(MOVING, 0.1) == room.shows(EMPTY, 9, "no picture") == []
        told = room.shows(EMPTY, minutes)
    assert told == expected and room.shows(IN_BED, 0.2) == ["back in bed" for _ in expected]
