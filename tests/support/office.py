"""The service's incidents, router and outboxes, with no camera and a clock of the test's own."""

from datetime import datetime

from betimes.config.service import Output
from betimes.core.types import Alert
from betimes.service.incidents import IncidentService
from betimes.service.notifications.outbox import Outbox, Sources
from betimes.service.notifications.router import NotificationRouter
from betimes.service.notifications.sender import PersonSender, Sender
from betimes.service.storage.records import Incident
from betimes.service.storage.store import Store
from tests.support.acting import FALL_ONLY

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
            sender = PersonSender() if settings["type"] == "apprise" else Sender()
            output = Output(name=name, url="", **settings)
            self.router.outboxes.append(Outbox(output, sender, self.store, Sources(self.incidents.get)))

    def alert(self, id, *stages, source="hall"):
        for stage in stages:
            reason = "recovered" if stage == "ended" else None
            alert = Alert(id, source, "fall", stage, 1.0, (1,), 0.9, "why", reason, utc=self.now)
            self.incidents.take(alert, FALL_ONLY, None, None)

    def wait(self, seconds, troubles=None):
        self.now += seconds
        self.incidents.tick()
        self.router.tell_troubles(troubles or {})

    def deliver(self):
        """Take every waiting message as sent."""
        for name in self._outputs:
            for message in self.store.unsent(name):
                self.store.mark_sent(name, message)
        self.restart()

    def told(self, output):
        return [m.id if m.type.startswith("incident") else m.type for m in self.store.unsent(output)]


def incident(id, at=0.0, source="hall", is_open=False, **marks):
    stages = ["early", "confirmed", "ended"][: 2 if is_open else 3]
    alerts = [Alert(id, source, "fall", stage, 1.0, (1,), 0.9, "why") for stage in stages]
    fixed = {"thresholds": (0.5, 0.5), "has_pixels": True, "is_settled": not is_open}
    return Incident(alerts=alerts, began_at=at, stored_at=at, **fixed, **marks)
