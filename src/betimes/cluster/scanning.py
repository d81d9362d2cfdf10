"""Spread an archive over a cluster. Every node reads the files itself, and only alerts come back."""

import os
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray

from betimes.cluster.journal import Journal
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Alert
from betimes.pipeline.planner import Planner, perception_for
from betimes.pipeline.recordings import Group, Recording
from betimes.pipeline.scanning import Finding, findings, scan_together

_RETRIES = 3  # a file that kills every worker must not be tried for ever
_TASKS_A_CORE = 4


def scan_on_cluster(groups: Sequence[Group], planner: Planner, recording: Recording) -> Iterator[Finding]:
    """In the order of one process. A group's alerts count only once all of it is done, so none is doubled."""
    names = [[run.name for run in group] for group in groups]
    files = [[each.name for run in group for each in run.segments] for group in groups]
    journal = Journal((version("betimes"), str(Path.cwd()), planner.mark, recording, time.tzname))
    done: dict[int, list[Finding]] = {}
    for at, own in enumerate(names):
        if (alerts := journal.recall(files[at])) is not None:
            done[at] = [Finding(own[0], a.time, a) for a in alerts] + [Finding(name, 0.0) for name in own]
    waiting = [at for at in reversed(range(len(groups))) if at not in done]
    running: dict[Any, int] = {}
    scan = ray.remote(_scan).options(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")
    for wanted in range(len(groups)):
        while wanted not in done:
            while waiting and len(running) < _TASKS_A_CORE * max(ray.cluster_resources().get("CPU", 0), 1):
                at = waiting.pop()
                running[scan.remote(str(Path.cwd()), groups[at], planner.use_detector, recording)] = at
            for task in ray.wait(list(running))[0]:
                found = done[at := running.pop(task)] = _result(task, names[at])
                if not any(isinstance(each.outcome, InputError) for each in found):
                    journal.keep(
                        files[at], [each.outcome for each in found if isinstance(each.outcome, Alert)]
                    )
        yield from done.pop(wanted)
    journal.close()


def _result(task: Any, names: list[str]) -> list[Finding]:
    try:
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, BetimesError):
            raise BetimesError(*(f"on a node: {line}" for line in error.cause.args)) from None
        raise
    except ray.exceptions.RayError as error:
        cause = f"every worker that tried it was lost ({type(error).__name__})"
        return [Finding(name, 0.0, InputError(f"{name}: {cause}")) for name in names]


def _scan(folder: str, group: Group, use_detector: bool, recording: Recording) -> list[Finding]:
    if not Path(folder).is_dir():
        raise BetimesError(f"{folder} is missing; every node must see the recordings at the same path")
    os.chdir(folder)
    found = list(
        findings(
            scan_together(
                group,
                perception_for({run.name: plan for run, plan in group.items()}, use_detector),
                recording,
            )
        )
    )
    # Of its progress, only that each file was read.
    return [each for each in found if each.outcome] + list(
        {e.name: e for e in found if not e.outcome}.values()
    )
