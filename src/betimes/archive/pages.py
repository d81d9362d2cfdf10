"""This writes what `search --out` asks for: a page of the hits, or a day at a glance and its reel."""

import base64
import json
import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from betimes.archive.excerpts import Excerpt, annotated
from betimes.archive.ranking import Hit
from betimes.archive.search import Search
from betimes.archive.summary import Summary
from betimes.core.errors import InputError
from betimes.core.types import Alert, Frame, Image
from betimes.report.html import local_time, write_page
from betimes.video.writer import ClipWriter

log = logging.getLogger(__name__)

_REEL, _REEL_SIZE = "reel.annotated.mp4", (640, 404)
_MOST_IN_REEL, _BEFORE, _AFTER = 30, 3.0, 1.0


def write_hits(search: Search, hits: Sequence[Hit], folder: Path) -> Path:
    crops = (base64.b64encode(search.index.crop(hit.id) or b"").decode() for hit in hits)
    shown = [hit.as_dict() | {"crop": crop} for hit, crop in zip(hits, crops, strict=True)]
    write_page(folder / "report.html", "search.html", hits=shown, summary=None, local=local_time)
    return folder / "report.html"


def write_summary(search: Search, summary: Summary, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "alerts.jsonl").write_text(
        "".join(json.dumps(each.as_dict()) + "\n" for each in summary.alerts)
    )
    starts = _write_reel(search, summary, folder / _REEL) if summary.confirmed else {}
    incidents = [each.as_dict() | {"in_reel": starts.get(each.id)} for each in summary.confirmed]
    values = {"summary": summary.as_dict(), "incidents": incidents, "reel": starts and _REEL}
    write_page(folder / "report.html", "search.html", hits=None, local=local_time, **values)
    return folder / "report.html"


def _write_reel(search: Search, summary: Summary, file: Path) -> dict[str, float]:
    """Return when each incident comes in the reel. Of too many, the rarest kinds are kept."""
    kinds = [alert.kind for alert in summary.confirmed]
    turns = {alert.id: kinds[:at].count(alert.kind) for at, alert in enumerate(summary.confirmed)}
    chosen: list[Alert] = sorted(summary.confirmed, key=lambda alert: turns[alert.id])[:_MOST_IN_REEL]
    starts, reached = {}, 0.0
    with ClipWriter(file) as writer:
        for alert in sorted(chosen, key=lambda each: each.utc or 0.0):
            excerpt = Excerpt.around(search, [alert], _BEFORE, _AFTER, to_its_end=False)
            try:
                for frame in annotated(search, excerpt):
                    starts[alert.id] = reached
                    writer.write(Frame(reached + frame.time - excerpt.start, _fitted(frame.image)))
            except InputError as error:  # its recording may have been removed since
                log.warning("The reel lacks an incident: %s.", "; ".join(error.args))
            reached += excerpt.end - excerpt.start + 0.1 if alert.id in starts else 0.0
    return starts


def _fitted(image: Image) -> Image:
    scale = min(_REEL_SIZE[0] / image.shape[1], _REEL_SIZE[1] / len(image))
    small = cv2.resize(
        image, (int(image.shape[1] * scale), int(len(image) * scale)), interpolation=cv2.INTER_AREA
    )
    whole = np.zeros((*_REEL_SIZE[::-1], 3), np.uint8)
    whole[: len(small), : small.shape[1]] = small
    return whole
