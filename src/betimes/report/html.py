"""This writes self-contained pages, in which every value is escaped."""

import base64
import hashlib
from datetime import datetime
from pathlib import Path

import cv2
import jinja2

from betimes.core.types import Image
from betimes.report.drawing import as_jpeg

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("betimes.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# The one script that a page may run makes a button show its moment in a player.
_JUMP = """addEventListener("click", ({ target }) => {
  const player = document.getElementById(target.dataset.player);
  if (!player) return;
  player.currentTime = target.dataset.seconds;
  player.scrollIntoView({ block: "nearest" });
  player.play();
});"""
POLICY = (
    "default-src 'none'; img-src data:; media-src 'self' file: data:; style-src 'unsafe-inline'; "
    f"script-src 'sha256-{base64.b64encode(hashlib.sha256(_JUMP.encode()).digest()).decode()}'"
)
_TEMPLATES.globals.update(policy=POLICY, jump_script=_JUMP)


def render_page(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def write_page(file: Path, template: str, **values: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(render_page(template, **values), encoding="utf-8", errors="replace")


def local_time(utc: str, form: str = "%a %d %b %Y, %H:%M:%S %Z") -> str:
    return f"{datetime.fromisoformat(utc).astimezone():{form}}"


def inline_picture(image: Image, width: int = 480) -> str:
    scale = width / image.shape[1]
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return "data:image/jpeg;base64," + base64.b64encode(as_jpeg(small)).decode()
