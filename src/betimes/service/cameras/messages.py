"""The service and its cameras exchange these events and commands, in threads and over a cluster alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from betimes.core.types import Alert, Reading, Spot
from betimes.pipeline.plan import CameraPlan
from betimes.service.cameras.recorder import IncidentClip
from betimes.service.storage.records import Incident

AGE_BOUNDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 2.0, 5.0, 10.0, float("inf"))


class Raised(NamedTuple):
    """A camera has raised an alert."""

    alert: Alert
    plan: CameraPlan
    spot: Spot | None
    snapshot: bytes | None


class Moved(NamedTuple):
    """A camera says where an open incident now is."""

    incident_id: str
    source: str
    spot: Spot | None


class Replan(NamedTuple):
    """The camera is to take up another plan at its next frame."""

    plan: CameraPlan


class CloseIncident(NamedTuple):
    """The camera is to drop an incident that a person has dealt with."""

    incident_id: str


class ResumeIncident(NamedTuple):
    """The camera is to follow an incident again, since its closing has been undone."""

    incident: Incident


class SetWalkTest(NamedTuple):
    """The camera is to start a walk test afresh, or end it."""

    is_on: bool


class Stop(NamedTuple):
    """The camera is to stop, and leave its incidents open."""


CameraEvent = Raised | Moved | IncidentClip
CameraCommand = Replan | CloseIncident | ResumeIncident | SetWalkTest | Stop


class Presence(NamedTuple):
    """This says what a camera's latest frame shows of anyone."""

    is_seen: bool = False
    is_moving: bool = False
    is_in_bed: bool = False  # in a rest zone
    is_out_of_bed: bool = False


class CameraStatus(NamedTuple):
    """A status says how one camera is doing at this moment."""

    problem: str | None
    has_frames: bool
    is_running: bool
    damage: str | None  # of a file that has ended
    reached: float  # the time of its latest frame
    ages: dict[float, int]  # analysed frames, by the next of `AGE_BOUNDS`
    total_age: float
    faults: int
    details: dict[str, Any]  # as the API gives them
    is_failing: bool = False  # its analysis is, which no wait will mend
    presence: Presence = Presence()

    @property
    def sees(self) -> bool:
        return self.has_frames and not self.problem


def unseen_details(plan: CameraPlan, problem: str | None, readings: Sequence[Reading] = ()) -> dict[str, Any]:
    """Return a camera's details, with nothing yet known of its frames."""
    behaviours = [
        {
            "kind": kind,
            "early": round(max((r.early for r in readings if r.kind == kind), default=0.0), 3),
            "confirmed": round(max((r.confirmed for r in readings if r.kind == kind), default=0.0), 3),
            "thresholds": thresholds,
        }
        for kind, thresholds in plan.thresholds.items()
    ]
    return {
        "name": plan.camera.name,
        "problem": problem,
        "loss": None,
        "privacy": plan.camera.privacy,
        "behaviours": behaviours,
        "zones": [zone.model_dump() for zone in plan.camera.zones],
        "lines": [line.model_dump() for line in plan.camera.lines],
        "ended": False,
        **dict.fromkeys(["size", "walk_test", "walk_advice"]),
        "postures": [],
        **dict.fromkeys(["frames_per_second", "frame_age", "frames_skipped", "connections", "people"], 0),
    }
