"""Only `watch` reads these settings."""

from datetime import datetime, time
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from betimes.config.fields import Name, Names, Seconds, Secret, Section, Text, WeeklyHours, plain, plain_name
from betimes.config.hours import Hours

_TYPES_OF_KEY = {
    "secret": {"webhook"},
    "verify": {"frigate"},
    "topic": {"mqtt"},
    "discovery_prefix": {"mqtt"},
    "escalate_after": {"webhook", "apprise"},
    "repeat_every": {"apprise"},
    "pictures": {"mqtt", "webhook", "apprise"},
    **{key: {"mqtt", "webhook", "frigate"} for key in ("username", "password", "ca_file")},
}
Topic = Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$")]


class Output(Section):
    """An output says where alerts go, and which of them."""

    name: Name = "output"
    type: Annotated[Literal["mqtt", "webhook", "apprise", "frigate"], BeforeValidator(plain)]
    url: Secret
    username: Secret = ""
    password: Secret = ""
    secret: Secret = ""
    ca_file: Text = ""
    verify: bool = True
    topic: Topic = "betimes"
    discovery_prefix: Topic = "homeassistant"
    pictures: bool = False
    escalate_after: Seconds = 0  # then it hears only of what nobody has answered
    repeat_every: Seconds = 120  # until someone answers; 0 for never
    cameras: Names = []
    kinds: Names = []
    hours: WeeklyHours = []

    @model_validator(mode="before")
    @classmethod
    def _is_named_for_its_type(cls, given: Any) -> Any:
        is_typed = isinstance(given, dict) and isinstance(given.get("type"), str) and given["type"].strip()
        return {"name": given["type"], **given} if is_typed else given

    @model_validator(mode="after")
    def _keys_suit_its_type(self) -> Self:
        for key in sorted(self.model_fields_set & _TYPES_OF_KEY.keys()):
            if self.type not in _TYPES_OF_KEY[key]:
                raise ValueError(f"{key} has no use in an output of the type {self.type}")
        return self

    def covers(self, camera: str | None, kind: str | None = None) -> bool:
        """None stands for a message that concerns no one camera or kind."""
        has_camera = camera is None or not self.cameras or plain_name(camera) in self.cameras
        return has_camera and (kind is None or not self.kinds or kind in self.kinds)

    def is_on_duty(self, moment: datetime) -> bool:
        return not self.hours or any(moment in Hours.parse(text) for text in self.hours)


class Storage(Section):
    """These settings say where incidents are kept, and for how long."""

    folder: Text = ""
    keep_days: float = Field(default=30, gt=0)
    keep_records_days: float = Field(default=0, ge=0)  # if longer, a record outlasts its pictures
    max_gigabytes: float = Field(default=2, gt=0)
    seconds_before: float = Field(default=5, ge=0, le=60)
    seconds_after: float = Field(default=5, ge=0, le=60)


class Console(Section):
    """These settings say where the console listens."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int | None = Field(default=None, ge=0, le=65_535)
    index: Text = ""  # a folder that `betimes index` keeps, to be searched
    url: str = Field(default="", pattern=r"^(https?://[^\s/@#?]+(/[^\s#?]*)?)?$")  # as a phone reaches it


class Health(Section):
    """These settings say when a problem is told, and where the heartbeat goes."""

    patience: float = Field(default=60, ge=1, le=86_400)  # seconds of trouble before people are told
    heartbeat: Secret = ""
    heartbeat_every: float = Field(default=60, ge=1, le=86_400)


INACTIVITY, BED_EXIT = "inactivity", "bed-exit"


def _time_of_day(given: Any) -> Any:
    return given.strip().replace(".", ":").zfill(5) if isinstance(given, str) else given


TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]


class Inactivity(Section):
    """These settings say how long some cameras may show no sign of anyone."""

    cameras: Names = []  # all, by default
    minutes: float | None = Field(default=None, gt=0, le=10_080)
    hours: WeeklyHours = []  # only these count toward the minutes
    by: TimeOfDay | None = None
    since: TimeOfDay = time(5)  # an earlier sign is not one of being up for the day

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.minutes is None and self.by is None:
            raise ValueError('give it minutes, such as 720, or a time of day, such as by = "09:30"')
        return self


class BedExit(Section):
    """These settings say how long someone may be out of a rest zone."""

    cameras: Names = []  # all that have a rest zone, by default
    minutes: float = Field(default=15, ge=0, le=1440)
    hours: WeeklyHours = ["22:00-06:00"]  # in which leaving it counts
