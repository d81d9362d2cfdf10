"""This simulates what perception would report of a routine, faults included."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from betimes.core import boxes
from betimes.core.types import ANKLES, HIPS, KNEES, SHOULDERS, Bools, Floats, Observation, Track
from betimes.synthetic.figure import Camera, perform
from betimes.synthetic.routines import Routine

_SIZE = (640, 480)
# Where the pixels of a body are: mostly on the trunk.
_BULK = [0, *SHOULDERS * 3, *HIPS * 3, *KNEES * 2, *ANKLES, 7, 8]


def random_camera(rng: np.random.Generator) -> Camera:
    """From a shelf at hip height to a corner under the ceiling, near or far, from any side."""
    distance, height = rng.uniform(1.5, 4.0), rng.uniform(0.45, 1.7)
    focal = np.hypot(distance, height - 0.45) * rng.uniform(150, 330)
    bearing = rng.uniform(0, 360)
    forwards, sideways = rng.normal(0, 0.2, 2)
    return Camera(_SIZE, focal, distance, height, bearing, (forwards, sideways, rng.uniform(0.35, 0.7)))


def hall_camera(rng: np.random.Generator) -> Camera:
    """High up and wide, with the figure coming toward it."""
    distance, height = rng.uniform(4.0, 7.0), rng.uniform(2.5, 5.0)
    return Camera(
        _SIZE,
        np.hypot(distance, height) * rng.uniform(50, 100),
        distance,
        height,
        rng.normal(0, 30),
        (1.5, 0, 0.45),
    )


def observe_routine(
    routine: Routine, camera: Camera, rng: np.random.Generator, faults: bool = True
) -> list[Observation]:
    times = np.arange(0, routine.seconds, 1 / rng.uniform(10, 15))
    world = perform(routine.start, routine.moves, times)
    world[..., 0] -= routine.moves[0].travel  # the camera looks at where the first move ends
    exact = camera.project(world)
    stature = camera.focal / exact[:, HIPS, 2].mean(axis=1)[:, None, None]
    exact[..., 2:] = (exact[..., 2:] - camera.focal / stature) * stature * rng.uniform(0.8, 2.4)
    speeds = np.diff(exact[:, _BULK, :2], axis=0, prepend=exact[:1, _BULK, :2]) / times[1]
    flows = np.stack(
        [np.quantile(speeds, 0.2, axis=1), speeds.mean(axis=1), np.quantile(speeds, 0.8, axis=1)], axis=1
    )
    # Optical flow reads low on plain clothes and blur, by a share that differs between rooms.
    flows = flows * rng.uniform(0.4, 1.0) * rng.uniform(0.75, 1.15, (len(times), 1, 1))

    wander = gaussian_filter1d(rng.normal(size=exact.shape), 1.5, axis=0)
    joints = exact + stature * rng.uniform(0.01, 0.04) * wander * [1, 1, 5]
    lost = gaussian_filter1d(rng.normal(size=len(times)), 4) > rng.uniform(0.1, 0.6)
    if faults and not routine.fall and rng.random() < 0.4:
        _mistake_part_for_whole(joints, times, rng)
    legs_hidden = faults and rng.random() < 0.15
    lingers = rng.uniform(0.1, 1.5)  # seconds for which a shadow holds the track of someone who has left
    xyxy: Floats = np.zeros(4)
    observations, seen_at = [], -np.inf
    for time, points, flow, is_lost in zip(times, joints, flows, lost, strict=True):
        outside = ((points[:, :2] < 0) | (points[:, :2] >= camera.size)).any(axis=1)
        if not outside.all():
            xyxy, seen_at = boxes.clipped(_outline(points, ~outside), camera.size), time
        hidden = outside | (is_lost and faults) | (outside.mean() > 0.7)
        hidden[ANKLES] |= legs_hidden
        points[hidden] = np.nan
        flow = flow if seen_at == time else flow * 0
        tracks = (Track(1, xyxy, points, flow, True),) if time - seen_at < lingers else ()
        observations.append(Observation(float(time), camera.size, tracks))
    return observations


def _mistake_part_for_whole(joints: Floats, times: Floats, rng: np.random.Generator) -> None:
    """For a while the skeleton shrinks onto one part of the body, as it does behind furniture."""
    began = rng.uniform(0.5, times[-1])
    wrong = (times > began) & (times < began + rng.uniform(0.2, 4.0))
    part = joints[wrong][:, rng.choice([SHOULDERS[0], KNEES[0], ANKLES[0]]), None]
    joints[wrong] = part + (joints[wrong] - part) * [rng.uniform(0.7, 1.3), rng.uniform(0.35, 0.7), 1]


def _outline(joints: Floats, in_view: Bools) -> Floats:
    seen, margin = joints[in_view, :2], 0.07 * np.ptp(joints[:, :2], axis=0).max()
    return np.concatenate([seen.min(axis=0) - margin, seen.max(axis=0) + margin])
