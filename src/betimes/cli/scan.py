"""`betimes scan` and `betimes demo`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from betimes.cli.terminal import ProgressBar, complain, notice, say, show_table
from betimes.library import Selection, load_model
from betimes.perception.factory import Perception
from betimes.pipeline import scan_video
from betimes.report.scan import ScanReport
from betimes.synthetic.demo import write_video
from betimes.types import Alert, InputError
from betimes.video.reader import VideoFile, find_videos

_STYLES = {"early": "yellow", "confirmed": "bold red"}


def run_demo(out: Path) -> int:
    out.mkdir(parents=True, exist_ok=True)
    notice("Drawing a synthetic scene: a figure walks, sits, stands, then falls.")
    write_video(out / "demo.mp4")
    return run_scan([str(out / "demo.mp4")], (), None, as_json=False, out=out, use_detector=True)


def run_scan(
    paths: Sequence[str],
    detect: Sequence[str],
    model: Path | None,
    as_json: bool,
    out: Path | None,
    use_detector: bool,
) -> int:
    selection = Selection.of(load_model(model) if model else None, detect)
    scanner = _Scanner(selection, Perception.find(selection.perception, use_detector), out)
    alerts: list[Alert] = []
    try:
        for alert in scanner.scan(paths):
            if as_json:
                print(json.dumps(alert.as_dict()), flush=True)
            else:
                alerts.append(alert)
    finally:  # what was found before an interruption is still told
        if not as_json:
            _show(alerts, scanner.scanned)
        if scanner.report:
            scanner.report.write()
            (notice if as_json else say)(f"Report: {scanner.report.page}")
    return 1 if scanner.failed else 0


class _Scanner:
    def __init__(self, selection: Selection, perception: Perception, out: Path | None) -> None:
        self._scorers, self._perception = selection.scorers, perception
        self.report = ScanReport(out, selection.thresholds) if out else None
        self.scanned = self.failed = 0

    def scan(self, paths: Sequence[str]) -> Iterator[Alert]:
        names: dict[str, None] = {}
        for path in paths:
            try:
                names |= dict.fromkeys(find_videos(path))
            except InputError as error:
                self._fail(path, error)
        with ProgressBar() as progress:
            for number, name in enumerate(names, 1):
                try:
                    with VideoFile(name) as video:
                        progress.begin(f"{number}/{len(names)} {Path(name).name}", video.duration)
                        steps = scan_video(video, self._perception, self._scorers)
                        for frame, step in self.report.record(name, steps) if self.report else steps:
                            progress.reach(frame.time)
                            yield from step.alerts
                    self.scanned += 1
                except InputError as error:
                    self._fail(name, error)

    def _fail(self, name: str, error: InputError) -> None:
        self.failed += 1
        complain(error)
        if self.report:
            self.report.record_failure(name, error)


def _show(alerts: Sequence[Alert], scanned: int) -> None:
    if alerts:
        show_table(
            ["Video", "Time", "Kind", "Stage", "Who", "Degree", "Why"],
            [
                [
                    a.source,
                    _clock(a.time),
                    a.kind,
                    a.outcome,
                    "+".join(map(str, a.tracks)),
                    f"{a.membership:.2f}",
                    a.why,
                ]
                for a in alerts
            ],
            [_STYLES.get(alert.stage) for alert in alerts],
        )
        say()
    confirmed = sum(alert.stage == "confirmed" for alert in alerts)
    withdrawn = sum(alert.reason == "withdrawn" for alert in alerts)
    say(
        f"{scanned} video{'' if scanned == 1 else 's'} scanned: {confirmed} confirmed, {withdrawn} withdrawn."
    )


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"
