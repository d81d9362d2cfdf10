"""This writes what `scan --out` asks for: the alerts, an annotated video for each source, and one page."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from betimes.config.settings import Camera
from betimes.core.errors import InputError
from betimes.core.types import Alert, Frame, FrameResult
from betimes.report.drawing import Annotator
from betimes.report.html import inline_picture, write_page
from betimes.report.plots import Line, Plot, curve_of
from betimes.video.finding import ANNOTATED_SUFFIX
from betimes.video.writer import ClipWriter

_CURVE_BEFORE, _CURVE_AFTER = 3.0, 5.0
_STILL_EVERY = 0.5


@dataclass
class _Story:
    """One incident, as the page tells it."""

    thresholds: tuple[float, float]
    alerts: list[Alert] = field(default_factory=list)
    key_frames: list[tuple[str, str]] = field(default_factory=list)
    curve: list[tuple[float, float, float]] = field(default_factory=list)

    @property
    def is_confirmed(self) -> bool:
        return any(alert.stage == "confirmed" for alert in self.alerts)

    @property
    def is_undecided(self) -> bool:
        return len(self.alerts) == 1

    def trace(self, step: FrameResult) -> None:
        self.curve += curve_of(self.alerts[-1], [step])

    def plot(self) -> Plot:
        lines = [
            Line(name, [(point[0], point[column]) for point in self.curve], self.thresholds[column - 1])
            for column, name in ((1, "it has begun"), (2, "it happened"))
        ]
        start, end = self.curve[0][0], self.curve[-1][0]
        marks = [(alert.time, alert.stage) for alert in self.alerts if alert.time < end]
        return Plot(lines, "seconds", "membership", marks, (start, end))


@dataclass
class _Source:
    name: str
    thresholds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    video: str | None = None
    seconds: float = 0.0
    error: str | None = None
    stories: dict[str, _Story] = field(default_factory=dict)


class ScanReport:
    """The report records each source as it is scanned."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.page, self._folder = folder / "report.html", folder
        self._alerts = folder / "alerts.jsonl"
        self._alerts.write_text("")
        self._sources: dict[str, _Source] = {}

    def record(
        self,
        name: str,
        steps: Iterable[tuple[Frame, FrameResult]],
        thresholds: Mapping[str, tuple[float, float]],
        camera: Camera,
    ) -> Iterator[tuple[Frame, FrameResult]]:
        """Pass a source's steps through, writing them. `thresholds`: early and confirmed, by kind."""
        source = self._sources[name] = _Source(name, thresholds)
        annotator, writer = Annotator(camera), None
        recent: deque[FrameResult] = deque()
        stills: deque[Frame] = deque(maxlen=3)
        with ExitStack() as stack:
            for frame, step in steps:
                if not writer:
                    source.video = self._unused_name(Path(name).stem)
                    writer = stack.enter_context(ClipWriter(self._folder / source.video))
                drawn = Frame(frame.time, annotator.draw(frame, step))
                if not step.is_closing:
                    writer.write(drawn)
                if not stills or frame.time - stills[-1].time >= _STILL_EVERY:
                    stills.append(drawn)
                for alert in step.alerts:
                    self._tell(source, alert, drawn, stills[0], recent)
                for alert in step.told:
                    with self._alerts.open("a", encoding="utf-8") as lines:
                        print(json.dumps(alert.as_dict()), file=lines)
                for story in source.stories.values():
                    if story.is_undecided or frame.time - story.alerts[:2][-1].time <= _CURVE_AFTER:
                        story.trace(step)
                recent.append(step)
                while frame.time - recent[0].observation.time > _CURVE_BEFORE:
                    recent.popleft()
                source.seconds = frame.time
                yield frame, step

    def record_failure(self, name: str, error: InputError) -> None:
        self._sources.setdefault(name, _Source(name)).error = "; ".join(error.args)

    def write(self) -> None:
        sources = list(self._sources.values())
        confirmed = len(
            {id for source in sources for id, story in source.stories.items() if story.is_confirmed}
        )
        write_page(self.page, "scan.html", sources=sources, confirmed=confirmed)

    def _tell(
        self, source: _Source, alert: Alert, now: Frame, before: Frame, recent: Iterable[FrameResult]
    ) -> None:
        story = source.stories.setdefault(alert.id, _Story(source.thresholds[alert.kind]))
        story.alerts.append(alert)
        if alert.stage == "early":
            story.key_frames.append((f"before, {before.time:.2f} s", inline_picture(before.image)))
            for step in recent:
                story.trace(step)
        story.key_frames.append((f"{alert.stage}, {alert.time:.2f} s", inline_picture(now.image)))

    def _unused_name(self, stem: str) -> str:
        taken = {source.video.casefold() for source in self._sources.values() if source.video}
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{ANNOTATED_SUFFIX}" for number in count(1))
        return next(name for name in names if name.casefold() not in taken)
