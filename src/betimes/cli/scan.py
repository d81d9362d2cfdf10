"""Find events in recordings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.alerts import show_alerts, tally_of
from betimes.cli.terminal import (
    ProgressBar,
    complain,
    keep_results_apart,
    notice,
    say,
    say_json,
)
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Alert
from betimes.pipeline.planner import Planner
from betimes.pipeline.processes import processes_for, scan_in_processes
from betimes.pipeline.recordings import Recording, planned
from betimes.pipeline.scanning import Finding, Scan, Steps, find_sources, scan_in_threads


def command(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Videos, track or keypoint files, or folders.")
    ],
    detect: options.Detect = "",
    model: options.ModelFile = None,
    config: options.Config = None,
    camera: options.CameraName = None,
    start: Annotated[
        str | None, typer.Option(help="The local time of one recording's first frame: 2026-03-01T22:15.")
    ] = None,
    fps: options.Fps = None,
    size: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="The picture size of track files.")
    ] = None,
    as_json: options.Json = False,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the alerts, annotated videos and a report.")
    ] = None,
    store: options.StoreFolder = None,
    no_detector: options.NoDetector = False,
    threads: Annotated[
        int | None, typer.Option(min=1, help="The most files to scan at once.", show_default="one to a core")
    ] = None,
    cluster: options.Cluster = None,
) -> None:
    planner = Planner(config, model, detect.split(","), camera, not no_detector, store)
    raise typer.Exit(
        run_scan(paths, planner, Recording.typed(start, fps, size), as_json, out, store, threads, cluster)
    )


def run_scan(
    paths: Sequence[str],
    planner: Planner,
    recording: Recording,
    as_json: bool,
    out: Path | None,
    store: Path | None = None,
    threads: int | None = None,
    cluster: str | None = None,
) -> int:
    if cluster and (out or store):
        raise BetimesError("--out and --store need the frames, which stay on a cluster's nodes; use --json")
    scanner = _Scanner(paths, planner, recording, out, store)
    alerts: list[Alert] = []
    try:
        for alert in scanner.scan(threads, cluster):
            if as_json:
                say_json(alert.as_dict())
            else:
                alerts.append(alert)
    finally:  # what was found before an interruption is still told
        if not as_json and (scanner.scanned or scanner.failed):
            show_alerts(alerts)
            say(f"{scanner.scanned} file{'' if scanner.scanned == 1 else 's'} scanned: {tally_of(alerts)}.")
        if scanner.report:
            scanner.report.write()
            (notice if as_json else say)(f"Report: {scanner.report.page}")
    return 1 if scanner.failed else 0


class _Scanner:
    def __init__(
        self,
        paths: Sequence[str],
        planner: Planner,
        recording: Recording,
        out: Path | None,
        store: Path | None,
    ) -> None:
        """A wrong setting stops it here, before anything is scanned or written."""
        names, failures = [], {}
        for path in paths:
            try:
                names += find_sources(path, recording)
            except InputError as error:
                failures[path] = error
        self._groups = planned(names, planner, recording)
        self._runs = {run.name: run for group in self._groups for run in group}
        self._planner, self._perception, self._recording = planner, planner.perception_for(names), recording
        self.report = self._archive = None
        if out:  # what only some runs need is imported here, which halves the start-up of the others
            from betimes.report.scan import ScanReport

            self.report = ScanReport(out)
        if store:
            from betimes.service.privacy import note_settings
            from betimes.service.storage.archive import Archive

            self._archive = Archive(store, planner.settings.site.store)
            if planner.config:
                note_settings(store, planner.config, planner.settings.site)
        self._read, self.failed = set[str](), Counter[str]()  # files, by their run
        for path, failure in failures.items():
            self._fail(path, failure)

    @property
    def scanned(self) -> int:
        return sum(max(len(self._runs[name].segments) - self.failed[name], 0) for name in self._read)

    def scan(self, threads: int | None, cluster: str | None) -> Iterator[Alert]:
        with ProgressBar() as progress:
            for name, reached, outcome in self._findings(threads, cluster):
                if isinstance(outcome, InputError):
                    self._fail(name, outcome)
                    continue
                if name not in self._read:
                    self._read.add(name)
                    number = f"{len(self._read | self.failed.keys())}/{len(self._runs)}"
                    progress.begin(f"{number} {Path(name).name}", self._runs[name].duration)
                progress.reach(reached)
                if outcome:
                    yield outcome

    def _findings(self, threads: int | None, cluster: str | None) -> Iterator[Finding]:
        if not cluster:
            # A report and a store write in the order of the files.
            if not (self.report or self._archive) and (processes := processes_for(self._groups, threads)) > 1:
                return scan_in_processes(
                    self._groups, self._planner, self._perception, self._recording, processes
                )
            return scan_in_threads(self._groups, self._perception, self._recording, 1, self._recorded)
        from betimes.cluster.joining import join

        keep_results_apart()
        join(cluster)
        from betimes.cluster.scanning import scan_on_cluster

        return scan_on_cluster(self._groups, self._planner, self._recording)

    def _recorded(self, scan: Scan) -> Steps:
        steps: Steps = scan
        plan = scan.plan
        if self.report:
            steps = self.report.record(scan.name, steps, plan.thresholds, plan.camera)
        return self._archive.record(steps, plan, scan.run) if self._archive else steps

    def _fail(self, name: str, error: InputError) -> None:
        self.failed[name] += len(error.args)
        for line in error.args:
            complain(line)
        if self.report:
            self.report.record_failure(name, error)
