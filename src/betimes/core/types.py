"""These values pass from one stage of the pipeline to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flow = NDArray[np.complexfloating[Any, Any]]  # x + y j
Bools = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Image = NDArray[Any]  # (height, width, 3) BGR bytes, or (height, width) for a mask
Stage = Literal["early", "confirmed", "ended"]
PerceptionName = Literal["pose", "silhouette"]
Sort = Literal["person", "vehicle", "object"]
Posture = Literal["upright", "seated", "resting", "floor"]  # "seated" is also bent over, or crouching
# What perception must follow: sorts of thing, each movement of a limb, the flow of even a calm view, and
# what is on the floor.
Need = Sort | Literal["limbs", "flow", "looks"]
Looking = Literal["off", "idle", "waiting"]  # "waiting": a look at a landing is about to come
PEOPLE: frozenset[Need] = frozenset({"person"})
FALLS: frozenset[Need] = PEOPLE | {"looks"}

# Rows of `Track.joints`, in COCO order; each pair is left, right.
HEAD = [0, 1, 2, 3, 4]
SHOULDERS, ELBOWS, WRISTS = [5, 6], [7, 8], [9, 10]
HIPS, KNEES, ANKLES = [11, 12], [13, 14], [15, 16]
JOINT_COUNT = 17
UNKNOWN_SIZE = (10**6, 10**6)  # of the picture that some tracks came from: nobody is at its far edges
OUTLINE_SIDE = 48
FLOW_GRID = (32, 24)  # columns, rows
REFRESH_SECONDS = 0.19  # a body that is only carried over is still somewhere, and is judged this often
LONGEST_FLOW_STEP = 0.15  # seconds between frames: over a longer one, flow loses a falling body
GAP_SECONDS = 1.0  # without a frame: nobody knows how a body got from before it to after it
_THUMBNAIL_SIDE = 160
_LUMA = np.array([[0.098, 0.504, 0.257, 16]])  # of blue, green and red, as in BT.601


def as_complex(pairs: Floats) -> Flow:
    """Of (..., 2) steps or points."""
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]


class Pixels(Protocol):
    """This makes its picture only when asked, since most frames of a still view are never needed."""

    @property
    def size(self) -> tuple[int, int]: ...

    def image(self) -> Image: ...

    def thumbnail(self) -> Image: ...


@dataclass(frozen=True)
class Frame:
    """A frame is one upright picture and its time."""

    time: float  # seconds from the first frame
    pixels: Image | Pixels

    @cached_property
    def image(self) -> Image:
        return self.pixels if isinstance(self.pixels, np.ndarray) else self.pixels.image()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        pixels = self.pixels
        return (pixels.shape[1], pixels.shape[0]) if isinstance(pixels, np.ndarray) else pixels.size

    def thumbnail(self) -> Image:
        """Return an upright, grey sample of it, at next to no cost."""
        return luma_of(self.pixels) if isinstance(self.pixels, np.ndarray) else self.pixels.thumbnail()


def sampled(image: Image) -> Image:
    share = 1 / max(max(image.shape[:2]) // _THUMBNAIL_SIDE, 1)
    is_a_sliver = min(image.shape[:2]) * share < 1
    return image if is_a_sliver else cv2.resize(image, None, None, share, share, cv2.INTER_NEAREST)


def luma_of(image: Image) -> Image:
    """Return a sample of a picture in the grey levels that video is coded in."""
    return cv2.transform(sampled(image), _LUMA)


@dataclass(frozen=True, eq=False)
class Track:
    """A track is one person or object in one frame. Coordinates are pixels, with y downwards."""

    id: int
    xyxy: Floats  # (4,)
    joints: Floats  # (17, 3): x, y and depth from the hips; NaN where not seen
    flow: Floats  # (3, 2): x, y speed of the body's pixels: 20th percentile, mean, 80th; NaN if unknown
    measured: bool  # False when carried over from an earlier frame
    # From silhouette perception alone:
    parts: Floats | None = None  # (3, 4): the boxes of the head, the torso with the arms, and the legs
    outline: Image | None = None  # (48, 48) booleans: the silhouette, stretched to fill `xyxy`
    is_sure: bool = True  # False if no detector has lately agreed on what it is
    sort: Sort = "person"

    @classmethod
    def of_object(
        cls, id: int, sort: Sort, xyxy: Floats, velocity: Floats, measured: bool, is_sure: bool = True
    ) -> Self:
        joints, flow = np.full((JOINT_COUNT, 3), np.nan, np.float32), np.tile(velocity, (3, 1))
        return cls(
            id, xyxy.astype(np.float32), joints, flow.astype(np.float32), measured, is_sure=is_sure, sort=sort
        )


class Verdict(NamedTuple):
    """A verdict is what the appearance network makes of one place. Its degrees sum to 1."""

    lying: float  # on the floor
    low: float  # sitting, kneeling or on all fours there
    bed: float  # or sofa
    seated: float
    bent: float
    upright: float
    nobody: float

    @property
    def floor(self) -> float:
        return self.lying + self.low


class Impact(NamedTuple):
    """An impact describes the movement that ended at some place, in body lengths and seconds."""

    sinking: float = 0.0  # its fastest speed down the picture
    drop: float = 0.0  # the most that it sank in one movement
    descent: float = 0.0  # all that it sank in the last few seconds
    speed: float = 0.0  # its fastest speed any way, which is all that shows from straight above
    head_drop: float = 0.0  # of their box in one movement; flow reads low on a blur, and between few frames


@dataclass(frozen=True, eq=False)
class Look:
    """A look is one answer of the appearance network, and the movement that led to the question."""

    time: float  # of the answer; live, that is a little after the frame
    since: float  # when what is there came to be there
    xyxy: Floats
    verdict: Verdict
    impact: Impact = Impact()

    def as_row(self) -> list[float]:
        return [self.time, self.since, *self.xyxy.tolist(), *self.verdict, *self.impact]

    @classmethod
    def of_row(cls, row: Floats) -> Self:
        return cls(
            float(row[0]), float(row[1]), row[2:6], Verdict(*row[6:13].tolist()), Impact(*row[13:].tolist())
        )


class BodyState(NamedTuple):
    """This is what is known of one person. It outlives a track's id, a change of view and a reload."""

    stature: float  # their standing height, in pixels
    posture: Posture
    posture_since: float
    last_box: Floats
    settled_at: float  # when they came to where they are
    still_since: float
    upright_at: float  # when they were last steadily upright, as nobody looks from straight above
    look: Look | None  # the latest, while it still holds
    landing: Look | None  # the look that found them newly down, or might have
    came_down: bool  # they were seen off the floor before they were on it
    rolled_out: bool  # they came to the floor straight from a bed or sofa
    came_down_unwatched: bool  # frames were missing just then, so nobody knows how fast
    hidden_since: float  # when they dropped out of sight, as behind furniture; infinite if they have not
    is_from_above: bool  # people move about in this view, and are never upright in it
    is_held: bool  # no track follows them, and only a look says that they are there


@dataclass(frozen=True)
class Observation:
    """An observation is all that later stages know of a frame."""

    time: float
    size: tuple[int, int]  # width, height
    tracks: tuple[Track, ...]  # of people
    flow: Floats | None = None  # (24, 32, 2): x, y speed in each cell of the picture, where it was measured
    detections: Floats | None = (
        None  # (n, 5): box and score of all that the detector took for people, if it ran
    )
    furniture: Floats | None = None  # (n, 4): the boxes of the beds and sofas known, if the detector ran
    is_new_view: bool = False  # a cut, a knock or a light switch: nothing before it explains this frame
    view: tuple[int, int, int, int] | None = None  # the picture inside any black borders
    objects: tuple[Track, ...] = ()  # vehicles, and objects that have been put down
    has_picture: bool = True  # False while a camera is away
    is_thinned: bool = False  # a busy machine has skipped so many frames before it that a fall may not show
    has_update: bool = True  # False if nobody was measured anew, so that there is nothing to judge
    is_solitary: bool = False  # one well seen person at most accounts for all that moves
    looks: tuple[Look, ...] = ()  # those that were answered at this frame
    looking: Looking = "off"
    bodies: Mapping[int, BodyState] = field(
        default_factory=dict
    )  # by track id, once features have added them

    @property
    def everything(self) -> tuple[Track, ...]:
        return self.tracks + self.objects

    def showing(self, everything: Sequence[Track]) -> Self:
        people = tuple(track for track in everything if track.sort == "person")
        return replace(self, tracks=people, objects=tuple(t for t in everything if t.sort != "person"))

    @property
    def edges(self) -> tuple[int, int, int, int]:
        return self.view or (0, 0, *self.size)


@dataclass(frozen=True)
class Spot:
    """A spot says where an incident is, in a picture of some size."""

    size: tuple[int, int]
    xyxy: tuple[float, float, float, float]
    stature: float  # the person's standing height, in pixels

    def within(self, size: tuple[int, int]) -> "Spot":
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        left, top, right, bottom = self.xyxy
        return Spot(size, (left * across, top * down, right * across, bottom * down), self.stature * down)


@dataclass(frozen=True)
class Alert:
    """An alert is one step in the life of an incident."""

    id: str
    source: str
    kind: str
    stage: Stage
    time: float
    tracks: tuple[int, ...]
    membership: float
    why: str
    reason: str | None = None  # why it ended
    at_end: bool = False  # decided because the input ran out
    utc: float | None = None  # the Unix time of the deciding frame, if it is known
    place: str | None = None  # that several cameras watch
    sources: tuple[str, ...] = ()  # those of the place that have seen it so far
    raised_by: str = ""  # the table or rule whose evidence decided it
    camera: str = ""  # of a recording, if the settings or its path name one

    @property
    def outcome(self) -> str:
        """The stage, as a person reads it."""
        outcome = self.reason or self.stage
        return f"{outcome} (at the end)" if self.at_end else outcome

    def as_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return {
            "id": self.id,
            "source": self.source,
            "kind": self.kind,
            "stage": self.stage,
            "time": round(self.time, 3),
            "tracks": list(self.tracks),
            "membership": round(self.membership, 3),
            "why": self.why,
            **({"reason": self.reason} if self.reason else {}),
            **({"at_end": True} if self.at_end else {}),
            **({"utc": iso_time(self.utc)} if self.utc else {}),
            **({"camera": self.camera} if self.camera else {}),
            **({"place": self.place, "sources": list(self.sources)} if self.place else {}),
        }


def iso_time(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Reading(NamedTuple):
    """A reading says how far one subject belongs to one kind of event, at one frame."""

    kind: str
    tracks: tuple[int, ...]
    early: float  # membership of "it has begun"
    confirmed: float  # membership of "it happened"
    source: str = ""  # the table or rule that gave the higher of the two
    blocked_by: str = ""  # any gate that silenced the tables


class OpenIncident(NamedTuple):
    """This holds the latest alert of an incident that has not ended, and where it is."""

    alert: Alert
    spot: Spot | None


@dataclass(slots=True)
class FrameResult:
    """This is what the pipeline made of one frame."""

    observation: Observation
    readings: list[Reading] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    is_closing: bool = False  # the input has ended: this repeats the last frame, with the final alerts
    fused: list[Alert] | None = None  # those that are told, where they differ: a place's, or a recording's
    open_incidents: tuple[OpenIncident, ...] = ()
    frame: Frame | None = None  # with its privacy masks blanked; None when observations are replayed

    @property
    def told(self) -> list[Alert]:
        """The alerts that reach people. `alerts` are this camera's own, which are drawn on its frames."""
        return self.alerts if self.fused is None else self.fused
