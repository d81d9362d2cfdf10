"""These functions cut a span out of a run: as its original packets, or drawn on for one incident."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from betimes.archive.search import Search
from betimes.core import boxes
from betimes.core.errors import InputError
from betimes.core.types import Alert, Frame, Image, Observation
from betimes.features.body.tracker import with_bodies
from betimes.perception.preprocess.masks import Masks
from betimes.perception.preprocess.rotation import rotated
from betimes.report.drawing import NO_PIXELS, draw_track, write_line
from betimes.video.reader import ANY_TAGS, file_and_track
from betimes.video.timeline import Run

_LINE_PIXELS, _LEAST_WIDTH = 22, 640
_RED, _BLACK = (50, 50, 230), (0, 0, 0)


class Excerpt(NamedTuple):
    """An excerpt is some seconds of a run, and the alerts of the one incident that it shows, if any."""

    run: Run
    start: float
    end: float
    alerts: Sequence[Alert] = ()

    @classmethod
    def around(
        cls, search: Search, alerts: Sequence[Alert], before: float, after: float, to_its_end: bool
    ) -> "Excerpt":
        """Return the seconds round an incident's confirmation, or all of it."""
        main = next((each for each in alerts if each.stage == "confirmed"), alerts[0])
        run = next(run for run in search.runs if any(each.name == main.source for each in run.segments))
        offsets = {each.name: each.offset for each in run.segments}
        own = [each for each in (alerts if to_its_end else [main]) if each.source in offsets]
        times = [offsets[each.source] + each.time for each in own]
        return cls(run, max(min(times) - before, 0.0), max(times) + after, alerts)


def annotated(search: Search, excerpt: Excerpt) -> Iterator[Frame]:
    """Yield its frames, masked, with a ring round that incident's people and the words beneath."""
    run, start, end, alerts = excerpt
    camera, ids = search.view_of(run), {id for alert in alerts for id in alert.tracks}
    masks, main = Masks(camera), next((each for each in alerts if each.stage == "confirmed"), None)
    observations = with_bodies(map(masks.sift, _sound(search.index.observations(run, search.entries))))
    seen, coming = None, next(observations, None)
    for frame in takewhile(lambda each: each.time <= end, run.between(start, end).frames()):
        if frame.time < start:
            continue
        while coming and coming.time <= frame.time:
            seen, coming = coming, next(observations, None)
        image = masks.blank(rotated(frame, camera.rotate)).image
        scale = max(_LEAST_WIDTH / image.shape[1], 1.0)
        size = [round(side * scale) for side in image.shape[1::-1]]
        image = cv2.resize(image if camera.privacy == "picture" else NO_PIXELS, size)
        if seen:
            _mark(image, seen, ids, camera.privacy == "picture")
        clock = f"{frame.time:.1f} s"
        if run.start is not None:
            moment = datetime.fromtimestamp(run.start + frame.time).astimezone(camera.zone)
            clock = f"{moment:%Y-%m-%d %H:%M:%S %z}"
        lines = [f"{run.camera}  {clock}", *([f"{main.kind}: {main.why}"] if main else [])]
        yield Frame(frame.time, _captioned(image, lines))


def _sound(observations: Iterator[Observation]) -> Iterator[Observation]:
    with suppress(InputError):  # the search has told of it
        yield from observations


def _mark(image: Image, seen: Observation, ids: set[int], has_pixels: bool) -> None:
    """A ring is left out wherever it would cross anyone, so that it covers no face."""
    scale, clean = image.shape[1] / seen.size[0], image.copy()
    for track in seen.everything:
        if not has_pixels:
            draw_track(image, track, scale, _RED if track.id in ids else (200, 200, 200))
        elif track.id in ids:
            left, top, right, bottom = (boxes.grown(track.xyxy, 0.15) * scale).astype(int)
            cv2.rectangle(image, (left, top), (right, bottom), _RED, 2)
    for track in seen.tracks if has_pixels else ():
        window = boxes.window(boxes.grown(track.xyxy, 0.05) * scale, image.shape[1::-1])
        image[window] = clean[window]


def _captioned(image: Image, lines: Sequence[str]) -> Image:
    whole = np.vstack([image, np.zeros((2 * _LINE_PIXELS, image.shape[1], 3), np.uint8)])
    for row, line in enumerate(lines):
        write_line(whole, line, (0, len(image) + row * _LINE_PIXELS), _BLACK)
    return whole


def copy_packets(name: str, start: float, end: float, target: Path) -> float:
    """Copy a file's packets and sound, from the key frame before a span. Return that frame's time."""
    file, track = file_and_track(name)
    options = {"protocol_whitelist": "file"}
    with (
        av.open(str(file.resolve()), "r", options=options, **ANY_TAGS) as source,
        av.open(str(target.resolve()), "w") as copy,
    ):
        video = source.streams.video[track - 1]
        streams = {each.index: copy.add_stream_from_template(each) for each in (video, *source.streams.audio)}
        origin, began_at = float((video.start_time or 0) * (video.time_base or 0)), None
        held: list[av.Packet] = []
        for packet in source.demux(video, *source.streams.audio):
            if packet.dts is None or not packet.time_base:
                continue
            is_video = packet.stream_index == video.index
            shown_at = float((packet.dts if packet.pts is None else packet.pts) * packet.time_base) - origin
            if is_video and float(packet.dts * packet.time_base) - origin > end:
                break
            if is_video and packet.is_keyframe and (shown_at <= start or began_at is None):
                held, began_at = [], shown_at
            held += [packet] if began_at is not None else []
            if is_video and shown_at > start:
                for each in held:
                    each.stream = streams[each.stream_index]
                    copy.mux(each)
                held, start = [], -1.0
    if began_at is None:
        raise InputError(f"{name}: it has no key frame to copy from")
    return began_at
