"""Only `watch` reads these settings."""

from datetime import datetime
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
    max_gigabytes: float = Field(default=2, gt=0)
    seconds_before: float = Field(default=5, ge=0, le=60)
    seconds_after: float = Field(default=5, ge=0, le=60)


class Console(Section):
    """These settings say where the console listens."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int | None = Field(default=None, ge=0, le=65_535)
    url: str = Field(default="", pattern=r"^(https?://[^\s/@#?]+(/[^\s#?]*)?)?$")  # as a phone reaches it


class Health(Section):
    """These settings say when a problem is told, and where the heartbeat goes."""

    patience: float = Field(default=60, ge=1, le=86_400)  # seconds of trouble before people are told
    heartbeat: Secret = ""
    heartbeat_every: float = Field(default=60, ge=1, le=86_400)
