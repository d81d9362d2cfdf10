"""Learn a view's ordinary movement, for `unusual`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.terminal import ProgressBar, complain, say
from betimes.core.errors import BetimesError, InputError
from betimes.core.files import require_replaceable_by_model, write_text
from betimes.core.types import Observation
from betimes.engine.model import Model
from betimes.perception.factory import Perception
from betimes.pipeline.plan import CameraPlan
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording, segment_of
from betimes.pipeline.scanning import Scan, find_sources
from betimes.training.usual import learn_usual


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="One camera's ordinary footage.")],
    output: options.Output,
    config: options.Config = None,
    camera: options.CameraName = None,
    fps: options.Fps = None,
) -> None:
    planner = Planner(config, camera=camera)
    require_replaceable_by_model(output)
    names = [name for path in paths for name in find_sources(path, Recording())]
    cameras = [planner.camera_of(name) for name in names]
    if any(each != cameras[0] for each in cameras):
        raise BetimesError("this footage is of several cameras; learn each one's by itself")
    only_masks = CameraPlan(cameras[0])
    perception, seconds, failures = Perception.find(needs=frozenset()), dict[str, float](), list[str]()

    def observations(name: str) -> Iterator[Observation]:
        try:
            scan = Scan(name, only_masks, perception, Recording(rate=fps))
            progress.begin(Path(name).name, segment_of(name, only_masks.camera).duration)
            for frame, step in scan:
                progress.reach(frame.time)
                seconds[name] = frame.time
                yield step.observation
        except InputError as error:
            complain(error)
            failures.append(name)
            if not seconds and len(failures) == len(names):
                raise InputError("none of the footage could be read") from None

    with ProgressBar() as progress:
        usual = learn_usual(map(observations, names))
    trained_on = f"{sum(seconds.values()) / 60:.1f} minutes of ordinary footage"
    write_text(output, Model(perception="pose", trained_on=trained_on, tables=[], usual=usual).as_text())
    motion_baseline = usual.motion_baseline
    busy, one_way = (
        (motion_baseline.passages.sum(axis=2) > 0).mean(),
        (motion_baseline.contrariness.max(axis=2) > 0.5).mean(),
    )
    say(f"From {trained_on}: things move in {busy:.0%} of the view, and one way only in {one_way:.0%}.")
    say(f"Give it as --model, or as a camera's `usual`: {output}")
    raise typer.Exit(int(bool(failures)))
