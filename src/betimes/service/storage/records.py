"""The store keeps these records. Times are Unix time."""

import time
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel

from betimes.core.types import Alert, Spot, iso_time
from betimes.pipeline.plan import CameraPlan

SNAPSHOT, CLIP, TRACKS = ".jpg", ".mp4", ".npz"
UNKNOWN_TIME = 0.0  # of an incident in a recording that does not say when it was made
Status = Literal["confirmed", "open", "unanswered", "false-alarm", "held", "withdrawn", "all"]
MessageType = Literal[
    "incident.early",
    "incident.confirmed",
    "incident.unanswered",
    "incident.reminder",
    "incident.still_down",
    "incident.acknowledged",
    "incident.ended",
    "trouble.began",
    "trouble.ended",
    "test",
]


Outcome = Literal["hurt", "unhurt", "not-a-fall"]
BY_A_PERSON = ("closed", "false alarm")  # the reasons for an ending that can be undone


class Note(BaseModel):
    """A note is what someone wrote about an incident."""

    by: str
    at: float
    text: str


class Incident(BaseModel):
    """An incident holds one event's alerts, its files, and what people did about it."""

    alerts: list[Alert]
    began_at: float
    stored_at: float
    thresholds: tuple[float, float]
    has_pixels: bool
    curve: list[tuple[float, float, float]] = []
    files: dict[str, int] = {}  # bytes, by suffix
    spots: dict[str, Spot | None] = {}  # by each camera that has confirmed it
    acknowledged_at: float | None = None
    acknowledged_by: str = ""
    is_false_alarm: bool = False
    is_hurt: bool | None = None  # None until someone says
    notes: list[Note] = []
    reopenings: int = 0
    is_from_recording: bool = False  # so nobody was ever waited for
    is_held: bool = False
    was_snoozed: bool = False
    forewarned: list[str] = []  # the outputs that were sent its early alert
    told: list[str] = []  # and its confirmation
    reminders: dict[str, tuple[int, float]] = {}  # by output: how many it has had, and when the last went
    told_still_down: bool = False
    clock_shift: float = 0.0  # by which the clock has been set since it was confirmed
    is_settled: bool = False  # ended, with nobody left to tell

    @classmethod
    def begun(cls, alert: Alert, plan: CameraPlan, began_at: float) -> Self:
        thresholds, has_pixels = plan.thresholds.get(alert.kind, (0.5, 0.5)), plan.camera.privacy == "picture"
        return cls(
            alerts=[], began_at=began_at, stored_at=time.time(), thresholds=thresholds, has_pixels=has_pixels
        )

    def note_camera(self, alert: Alert, plan: CameraPlan) -> None:
        """Its pictures are those of whichever camera of its place confirms it."""
        if alert.stage == "confirmed":
            self.has_pixels = plan.camera.privacy == "picture"

    @property
    def id(self) -> str:
        return self.alerts[0].id

    @property
    def source(self) -> str:
        """The camera whose pictures it keeps."""
        return (self.confirmation or self.alerts[0]).source

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys([self.source, *self.alerts[-1].sources, *self.spots]))

    @property
    def followed_by(self) -> list[str]:
        return list(self.spots) or [self.source]

    @property
    def kind(self) -> str:
        return self.alerts[0].kind

    @property
    def title(self) -> str:
        return f"{self.kind} {self.id} at {self.source}"

    @property
    def confirmation(self) -> Alert | None:
        return next((alert for alert in self.alerts if alert.stage == "confirmed"), None)

    @property
    def is_open(self) -> bool:
        return self.alerts[-1].stage != "ended"

    @property
    def is_unanswered(self) -> bool:
        return self.confirmation is not None and self.acknowledged_at is None

    @property
    def outcome(self) -> Outcome | None:
        if self.is_false_alarm:
            return "not-a-fall"
        return None if self.is_hurt is None else "hurt" if self.is_hurt else "unhurt"

    @property
    def seconds_to_answer(self) -> float | None:
        confirmed_at = self.confirmation and not self.is_from_recording and self.confirmation.utc
        if not (confirmed_at and self.acknowledged_at):
            return None
        return round(max(self.acknowledged_at - confirmed_at - self.clock_shift, 0.0), 1)

    @property
    def seconds_on_floor(self) -> float | None:
        """Return the time from a fall's first alert until they were seen up, if they were."""
        first, last = self.alerts[0], self.alerts[-1]
        if last.reason != "recovered":
            return None
        return round(
            last.utc - first.utc - self.clock_shift if last.utc and first.utc else last.time - first.time, 1
        )

    def has_status(self, status: Status) -> bool:
        return {
            "confirmed": self.confirmation is not None,
            "open": self.is_open and self.confirmation is not None,
            "unanswered": self.is_unanswered,
            "false-alarm": self.is_false_alarm,
            "held": self.is_held,
            "withdrawn": not self.is_open and self.confirmation is None,
            "all": True,
        }[status]

    def as_dict(self) -> dict[str, Any]:
        """As the API and exports give it."""
        return {
            "id": self.id,
            "source": self.source,
            **({"place": place, "sources": self.sources} if (place := self.alerts[0].place) else {}),
            "kind": self.kind,
            "began": None if self.began_at == UNKNOWN_TIME else iso_time(self.began_at),
            "stage": self.alerts[-1].stage,
            "reason": self.alerts[-1].reason,
            "why": (self.confirmation or self.alerts[0]).why,
            "confirmed": self.confirmation is not None,
            "acknowledged": self.acknowledged_at and iso_time(self.acknowledged_at),
            "acknowledged_by": self.acknowledged_by or None,
            "false_alarm": self.is_false_alarm,
            "outcome": self.outcome,
            "notes": [{"by": note.by, "at": iso_time(note.at), "text": note.text} for note in self.notes],
            "seconds_to_answer": self.seconds_to_answer,
            "seconds_on_floor": self.seconds_on_floor,
            "held": self.is_held,
            "has_snapshot": SNAPSHOT in self.files,
            "has_clip": CLIP in self.files,
            "told": self.told,
            "alerts": [alert.as_dict() for alert in self.alerts],
            "thresholds": self.thresholds,
            "curve": self.curve,
        }


class Message(BaseModel):
    """A message is one thing to be told to one output."""

    id: str  # the same at every attempt
    type: MessageType
    made_at: float
    subject: str  # messages of one subject are sent in order
    data: dict[str, Any]
    delivered: list[str] = []  # marks of those of an output's recipients who have it already


@dataclass(frozen=True)
class Query:
    """A query chooses some incidents."""

    status: Status = "confirmed"
    source: str | None = None
    kind: str | None = None
    since: float = float("-inf")
    before: float = float("inf")
    cameras: frozenset[str] | None = None  # that whoever asks may see; all, if None

    def matches(self, incident: Incident) -> bool:
        return (
            incident.has_status(self.status)
            and self.source in (None, *incident.sources)
            and (self.cameras is None or not self.cameras.isdisjoint(incident.sources))
            and self.kind in (None, incident.kind)
            and self.since <= incident.began_at < self.before
        )
