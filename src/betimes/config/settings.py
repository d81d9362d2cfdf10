"""This is the schema of a settings file. Points are shares of the picture's sides, from its top left."""

import re
from datetime import datetime, tzinfo
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from betimes.config.fields import (
    Degree,
    Name,
    Names,
    Point,
    Seconds,
    Secret,
    Section,
    Text,
    WeeklyHours,
    listed,
    plain,
)
from betimes.config.service import BedExit, Console, Health, Inactivity, Output, Storage
from betimes.core.types import Sort

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
Privacy = Annotated[Literal["picture", "skeleton"], BeforeValidator(plain)]


ZoneKind = Literal["restricted", "loitering", "rest", "ignore", "privacy", "lane", "plain"]


def _words_for(name: str, kind: str) -> tuple[str, ...]:
    """Return what a place answers to. A rest zone that is named "privacy" is still only a rest zone."""
    return (kind,) if name in get_args(ZoneKind) and kind != "plain" else (name, kind)


class Zone(Section):
    """A zone is a named polygon of a camera's picture."""

    name: Name
    kind: Annotated[ZoneKind, BeforeValidator(plain)]
    points: list[Point] = Field(min_length=3)
    direction: Annotated[Literal["left", "right", "up", "down"] | None, BeforeValidator(plain)] = None

    @property
    def words(self) -> tuple[str, ...]:
        return _words_for(self.name, self.kind)

    @model_validator(mode="after")
    def _only_a_lane_has_a_direction(self) -> Self:
        if self.direction and self.kind != "lane":
            raise ValueError('only a zone of the kind "lane" has a direction')
        return self

    @model_validator(mode="after")
    def _is_a_shape(self) -> Self:
        corners = [complex(*point) for point in self.points]
        sides = list(zip(corners, corners[1:] + corners[:1], strict=True))

        def straddles(side: tuple[complex, complex], other: tuple[complex, complex]) -> bool:
            a, b = (((end - side[0]) * (side[1] - side[0]).conjugate()).imag for end in other)
            return a * b < -1e-12

        if any(straddles(side, other) and straddles(other, side) for side in sides for other in sides):
            raise ValueError("its sides cross; list the corners in order round it")
        if abs(sum((a.conjugate() * b).imag for a, b in sides)) < 1e-6:
            raise ValueError("its points enclose nothing")
        return self


class Line(Section):
    """A line is a named segment that may be crossed one way or both."""

    name: Name
    kind: Annotated[Literal["restricted", "plain"], BeforeValidator(plain)] = "restricted"
    points: tuple[Point, Point]
    direction: Annotated[Literal["both", "left", "right", "up", "down"], BeforeValidator(plain)] = "both"

    @property
    def words(self) -> tuple[str, ...]:
        return _words_for(self.name, self.kind)

    @property
    def forbidden_side(self) -> int:
        """The side that a crossing must go to, as the sign of a cross product with it; 0 for either."""
        (x1, y1), (x2, y2) = self.points
        dx, dy = DIRECTIONS.get(self.direction, (0, 0))
        across = (x2 - x1) * dy - (y2 - y1) * dx
        return (across > 0) - (across < 0)

    @model_validator(mode="after")
    def _can_be_crossed(self) -> Self:
        if self.points[0] == self.points[1]:
            raise ValueError("its two points are the same")
        if self.direction != "both" and not self.forbidden_side:
            raise ValueError(f"going {self.direction} runs along this line, not across it")
        return self


class Behaviour(Section):
    """A behaviour tunes one kind. Any further key is one of that rule's own settings."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float] = Field(init=False)

    sensitivity: Degree = 0.5
    hours: WeeklyHours = []


class Step(Section):
    """A step is one condition in a rule's sequence."""

    when: str
    say: str = ""
    seconds: Seconds = Field(default=0, alias="for")
    within: Seconds = 3.0  # of the step before
    weight: float = Field(default=1.0, gt=0)
    required: bool = False


def _as_people(roles: Any) -> Any:
    if not isinstance(names := listed(roles), list):
        return roles
    for name in names:
        if not isinstance(name, str) or names.count(name) > 1:
            raise ValueError(f"the role {name!r} must be one word, used once")
    return dict.fromkeys(names, "person")


class Rule(Section):
    """A rule defines a kind of event in the rule language."""

    name: Name
    roles: Annotated[dict[str, Annotated[Sort, BeforeValidator(plain)]], BeforeValidator(_as_people)] = Field(
        default={"person": "person"}, max_length=3
    )
    steps: list[Step] = Field(min_length=1)
    early: str | None = None  # in place of a partial match
    early_say: str = ""
    early_at: Degree = 0.5
    confirm_at: Degree = 0.75
    settings: dict[str, float] = {}
    terms: dict[str, tuple[float, float, float, float]] = {}
    lasts: Literal["while-seen", "at-spot", "until-gone"] = "while-seen"
    alerts: bool = True  # False for one that only other rules use

    @model_validator(mode="before")
    @classmethod
    def _one_step_needs_no_list(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "steps" in given or "when" not in given:
            return given
        step = {key: given[key] for key in ONE_STEP_KEYS if key in given}
        return {key: value for key, value in given.items() if key not in step} | {"steps": [step]}


ONE_STEP_KEYS = ("when", "say", "for")


def _readable_pattern(text: str) -> str:
    fields = set(re.findall("%(.?)", text))
    if text and (not fields <= set("YymdHMS") or not fields & set("Yy") or not fields >= set("mdHM")):
        raise ValueError("write it with %Y or %y, %m, %d, %H, %M and %S, such as '%d.%m.%Y %H-%M-%S'")
    return text


def _known_zone(name: str) -> str:
    known = {each.lower(): each for each in available_timezones()} if name else {"": ""}
    if name.strip().lower() not in known:
        raise ValueError(f"{name!r} is no time zone; write it like Europe/Paris, or UTC")
    return known[name.strip().lower()]


class Camera(Section):
    """A camera names a source, what to watch for in it, and its zones."""

    name: Annotated[str, Field(min_length=1)] = "camera"
    source: Annotated[Secret, BeforeValidator(lambda given: str(given) if type(given) is int else given)] = ""
    username: Secret = ""
    password: Secret = ""
    ca_file: Text = ""
    verify: bool = True
    rotate: Literal[0, 90, 180, 270] = 0  # the clockwise turn that makes its picture upright
    frigate_name: str = ""
    time_pattern: Annotated[str, AfterValidator(_readable_pattern)] = ""  # of the end of a recording's path
    time_zone: Annotated[str, AfterValidator(_known_zone)] = ""  # of those times, and of a recording's hours
    privacy: Privacy = "picture"
    place: Annotated[str, BeforeValidator(plain)] = ""  # cameras of one place are fused
    offset: float = Field(default=0.0, ge=-86_400, le=86_400)  # seconds from its clock to the place's
    usual: Text = ""  # a file that `betimes usual` wrote
    detect: Names = []
    zones: list[Zone] = []
    lines: list[Line] = []
    behaviours: dict[Name, Behaviour] = {}

    @property
    def zone(self) -> tzinfo | None:
        """Return its time zone, or None for the machine's."""
        return ZoneInfo(self.time_zone) if self.time_zone else None

    @property
    def given_name(self) -> str:
        """Return its name if the settings give one, and otherwise nothing."""
        return self.name if "name" in self.model_fields_set else ""

    def unix_time(self, moment: datetime) -> float:
        """Return a moment's Unix time. One that names no time zone is in this camera's."""
        return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()

    def zones_of(self, name_or_kind: str) -> list[Zone]:
        return [zone for zone in self.zones if name_or_kind in zone.words]

    def place_names(self, sort: str = "zone or line") -> list[str]:
        """Return the names and kinds of its zones, of its lines, or of both."""
        names = [name for zone in self.zones if "zone" in sort for name in zone.words]
        return names + [name for line in self.lines if "line" in sort for name in line.words]


class Site(Section):
    """A site is the whole of one settings file."""

    format: Literal[1] = 1
    cameras: list[Camera] = []
    behaviours: dict[Name, Behaviour] = {}
    rules: list[Rule] = []
    privacy: Privacy = "picture"
    outputs: list[Output] = []
    store: Storage = Storage()
    console: Console = Console()
    health: Health = Health()
    inactivity: Inactivity | None = None
    bed_exit: BedExit | None = Field(default=None, alias="bed-exit")

    @model_validator(mode="after")
    def _cameras_inherit_privacy(self) -> Self:
        self.cameras[:] = [
            camera
            if "privacy" in camera.model_fields_set
            else camera.model_copy(update={"privacy": self.privacy})
            for camera in self.cameras
        ]
        return self

    def behaviour(self, camera: Camera, kind: str) -> Behaviour:
        """The camera's own settings, over the site's."""
        layers = [place.behaviours[kind] for place in (self, camera) if kind in place.behaviours]
        return Behaviour(
            **{k: v for layer in layers for k, v in layer.model_dump(exclude_unset=True).items()}
        )
