"""This observes labelled clips once, and keeps the observations in the cache."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from betimes.config.settings import Camera
from betimes.core.cpu import cores
from betimes.core.errors import InputError, failing_alone
from betimes.core.progress import Progress
from betimes.core.types import Frame, Observation
from betimes.datasets.labels import Clip
from betimes.perception.factory import Perception
from betimes.perception.io.observations import load_observations, save_observations
from betimes.perception.io.track_files import is_track_file, open_tracks
from betimes.perception.models.weights import cache_folder
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.plan import CameraPlan
from betimes.video.reader import open_video

_MAX_WORKERS = 4


@dataclass(frozen=True)
class ObservedClip:
    """This joins a clip's labels to its observations."""

    clip: Clip
    observations: list[Observation]

    @property
    def seconds(self) -> float:
        return self.observations[-1].time


def observe(
    clips: Sequence[Clip],
    perception: Perception,
    fresh: bool = False,
    rate: float | None = None,
    cameras: Mapping[Path, Camera] | None = None,
    in_processes: bool = True,
) -> Iterator[ObservedClip | InputError]:
    """One result for each clip, in order. `fresh` ignores the cache; `rate` is for those with no timestamps.

    `cameras` gives the settings of any videos that have privacy masks.
    """
    folder = cache_folder() / "observations"
    videos = [clip.path for clip in clips if clip.path.exists() and not is_track_file(clip.path)]
    camera_of = {video: (cameras or {}).get(video, Camera()) for video in videos}
    files = {
        video: folder / f"{perception.fingerprint(video, camera_of[video], rate)}.npz" for video in videos
    }
    workers = min(cores(), _MAX_WORKERS)
    perception = perception if in_processes else perception.shared_by(workers)
    # Processes start only when there is work for them.
    with (
        ProcessPoolExecutor(workers, get_context("spawn"))
        if in_processes
        else ThreadPoolExecutor(workers) as pool
    ):
        jobs = {
            video: pool.submit(_perceive, video, perception, camera_of[video], rate, file)
            for video, file in files.items()
            if fresh or not file.is_file()
        }
        try:
            for clip in clips:
                try:
                    if clip.path in jobs:
                        jobs[clip.path].result()
                    yield _checked(ObservedClip(clip, _load(clip.path, files.get(clip.path), rate)))
                except InputError as error:
                    yield error
        finally:
            pool.shutdown(cancel_futures=True)


def observe_readable(
    clips: Sequence[Clip],
    perception: Perception,
    progress: Progress,
    fresh: bool = False,
    rate: float | None = None,
    cameras: Mapping[Path, Camera] | None = None,
) -> list[ObservedClip]:
    """Return those that could be read, and tell of each other one."""
    watching = observe(clips, perception, fresh, rate, cameras, progress.may_start_processes)
    results = progress.gathered("Watching the clips", len(clips), watching)
    progress.failed([result for result in results if isinstance(result, InputError)])
    if not (observed := [result for result in results if isinstance(result, ObservedClip)]):
        raise InputError("none of the labelled videos could be read")
    return observed


def _checked(observed: ObservedClip) -> ObservedClip:
    """A spreadsheet turns 1:02 into 01:02:00, and some labels count frames."""
    start = max((event.span[0] for event in observed.clip.events if event.span), default=0.0)
    if start > observed.seconds + 1:
        raise InputError(
            f"{observed.clip.path}: a label starts at {start:g} s, but it ends at {observed.seconds:.1f} s; "
            "times are seconds, or minutes:seconds"
        )
    return observed


def _load(path: Path, cached: Path | None, rate: float | None) -> list[Observation]:
    if not path.exists():
        raise InputError(f"{path}: no such file")
    return load_observations(cached) if cached else list(open_tracks(path, rate))


def _perceive(video: Path, perception: Perception, camera: Camera, rate: float | None, file: Path) -> None:
    with failing_alone(video), open_video(video, rate) as frames:
        save_observations(observations_of(frames, perception, camera), file)


def observations_of(
    frames: Iterable[Frame], perception: Perception, camera: Camera | None = None
) -> list[Observation]:
    """Observe some frames as a scan would, without judging them."""
    pipeline = CameraPipeline("", CameraPlan(camera or Camera()), perception)
    observations = [pipeline.observe(frame)[0] for frame in frames]
    return [*observations, last] if (last := pipeline.observe_end()) else observations
