"""This writes self-contained pages, in which every value is escaped."""

import base64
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


def write_page(file: Path, template: str, **values: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(_TEMPLATES.get_template(template).render(values), encoding="utf-8", errors="replace")


def inline_picture(image: Image, width: int = 480) -> str:
    scale = width / image.shape[1]
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return "data:image/jpeg;base64," + base64.b64encode(as_jpeg(small)).decode()
