"""Who is told what, and when. The clock is the test's own."""

import time
from datetime import datetime

import pytest

from betimes.config.service import Output
from betimes.core.types import Alert
from betimes.service.incidents import IncidentService
from betimes.service.monitor import Trouble
from betimes.service.notifications.outbox import Outbox
from betimes.service.notifications.people import People
from betimes.service.notifications.router import NotificationRouter
from betimes.service.notifications.sender import NotDelivered, Sender
from betimes.service.storage.store import Store
from tests.support.acting import FALL_ONLY
from tests.support.rig import until

OUTPUTS = {
    "robot": {"type": "webhook"},
    "first": {"type": "apprise"},
    "second": {"type": "apprise", "escalate_after": 120},
}


class Office:
    def __init__(self, folder, outputs=OUTPUTS):
        self.now = datetime(2026, 3, 2, 12).timestamp()
        self._folder, self._outputs = folder, outputs
        self.restart()

    def restart(self):
        self.store = Store(self._folder)
        self.router = NotificationRouter(self.store, "", lambda: self.now)
        self.incidents = IncidentService(self.store, self.router, lambda alert: None, lambda: self.now)
        for name, settings in self._outputs.items():
            sender = Sender()
            sender.unwanted = People.unwanted if settings["type"] == "apprise" else frozenset()
            self.router.outboxes.append(
                Outbox(Output(name=name, url="", **settings), sender, self.store, None, 1e12)
            )

    def alert(self, id, *stages, source="hall"):
        for stage in stages:
            reason = "recovered" if stage == "ended" else None
            alert = Alert(id, source, "fall", stage, 1.0, (1,), 0.9, "why", reason, utc=self.now)
            self.incidents.take(alert, FALL_ONLY, None, None)

    def wait(self, seconds, troubles=None):
        self.now += seconds
        self.incidents.tick()
        self.router.tell_troubles(troubles or {})

    def told(self, output):
        return [m.id if m.type.startswith("incident") else m.type for m in self.store.unsent(output)]


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def test_people_hear_of_each_confirmed_incident_and_automations_of_every_stage(office):
    office.alert("a", "early", "confirmed")
    office.alert("b", "early", "ended")
    office.alert("c", "early", "confirmed", "ended")
    office.wait(1)
    assert office.told("first") == ["a-confirmed", "c-confirmed"] and office.told("second") == []
    assert office.told("robot") == "a-early a-confirmed b-early b-ended c-early c-confirmed c-ended".split()


def test_only_the_unanswered_are_escalated_once_and_a_restart_changes_nothing(office):
    for id in ("down", "answered", "closed", "up"):
        office.alert(id, "early", "confirmed")
    office.alert("up", "ended")
    office.incidents.acknowledge("answered")
    office.incidents.close("closed")
    office.wait(119)
    assert office.told("second") == []
    office.restart()
    office.wait(2)
    office.wait(500)
    assert sorted(office.told("second")) == ["down-unanswered", "up-unanswered"]
    assert len(office.told("first")) == 4
    assert {incident.id for incident in office.store.unsettled()} == {"down", "answered"}


def test_a_snooze_expires_and_whoever_is_still_down_is_then_told_of(office):
    office.router.snooze("hall", 60)
    office.alert("down", "early", "confirmed")
    office.alert("up", "early", "confirmed", "ended")
    office.alert("other", "early", "confirmed", source="yard")
    office.restart()
    office.wait(59)
    assert office.told("first") == ["other-confirmed"]
    office.wait(100)
    assert office.told("first") == ["other-confirmed", "down-confirmed"]
    assert "up-unanswered" not in office.told("second") and office.store.get("up").confirmation


def test_routing_by_camera_kind_and_hours(tmp_path):
    routes = {"yard": {"cameras": "Yard"}, "guard": {"kinds": "assault"}, "night": {"hours": "22:00-06:00"}}
    office = Office(tmp_path, {name: {"type": "apprise", **route} for name, route in routes.items()})
    office.alert("a", "early", "confirmed", "ended")
    office.alert("b", "early", "confirmed", source="yard")
    office.wait(1)
    assert [office.told(name) for name in routes] == [["b-confirmed"], [], []]
    office.wait(10 * 3600)
    assert office.told("night") == ["b-confirmed"]


def test_a_failing_output_is_told_to_all_the_others_once(office):
    troubles = {"x": Trouble("Output first", "it cannot be reached", output="first")}
    for state in (troubles, troubles, {}):
        office.wait(1, state)
    assert office.told("first") == []
    assert office.told("second") == office.told("robot") == ["trouble.began", "trouble.ended"]


def test_a_message_that_is_always_refused_holds_up_no_other(tmp_path):
    class Choosy(Sender):
        taken = []

        def send(self, message, picture):
            if message.subject == "a" or message.id == "b-early":
                raise NotDelivered("no")
            self.taken.append(message.id)

    office = Office(tmp_path, {"robot": {"type": "webhook"}})
    office.now = time.time()
    (outbox,) = office.router.outboxes
    outbox.sender = Choosy()
    for id in "ab":
        office.alert(id, "early", "confirmed", "ended")
    outbox.start()
    until(lambda: office.told("robot") == ["a-confirmed", "a-ended"])
    outbox.stop()
    assert Choosy.taken == ["b-confirmed", "b-ended"] and outbox.problem == "no"
