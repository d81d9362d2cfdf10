"""These altered copies of observations add variety that the footage lacks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from betimes.core.types import Observation, Track


def at_speed(observations: Sequence[Observation], speed: float) -> list[Observation]:
    """Time is divided by `speed`. A negative one plays backwards."""
    in_order = observations if speed > 0 else reversed(observations)
    retimed = (replace(observation, time=observation.time / speed) for observation in in_order)
    return _altered(
        retimed, lambda track: replace(track, flow=(track.flow * speed)[:: 1 if speed > 0 else -1])
    )


def without_joints(
    observations: Iterable[Observation], rows: slice | list[int] = slice(None)
) -> list[Observation]:
    def hide(track: Track) -> Track:
        joints = track.joints.copy()
        joints[rows] = np.nan
        return replace(track, joints=joints)

    return _altered(observations, hide)


def losing_hold(observations: Sequence[Observation], since: float, lag: float) -> list[Observation]:
    """As in poor video: the skeleton is lost, and the box keeps some of the room that the body has left."""
    before = [seen for seen in observations if seen.time < since]
    last = next((seen.tracks[0].xyxy for seen in reversed(before) if seen.tracks), None)
    if last is None:
        return []

    def loosen(track: Track) -> Track:
        both = np.concatenate([np.minimum(track.xyxy, last)[:2], np.maximum(track.xyxy, last)[2:]])
        return replace(track, xyxy=track.xyxy + lag * (both - track.xyxy))

    return before + _altered(without_joints(observations[len(before) :]), loosen)


def frozen(observations: Iterable[Observation]) -> list[Observation]:
    """The first sight of anyone, held still."""
    first = [seen for seen in observations if seen.tracks][:1]
    still = _altered(first, lambda track: replace(track, flow=track.flow * 0, measured=True))
    return [
        replace(seen, time=time, has_update=True)
        for seen in still
        for time in (0.0, 0.05, 0.1, 0.2, 0.4, 0.7)
    ]


def glimpse(observations: Sequence[Observation]) -> list[Observation]:
    """A few frames from the middle."""
    return [replace(seen, has_update=True) for seen in observations[len(observations) // 2 :: 3][:6]]


def only(observations: Iterable[Observation], subject: int) -> list[Observation]:
    return [
        replace(seen, tracks=tuple(track for track in seen.tracks if track.id == subject))
        for seen in observations
    ]


def _altered(observations: Iterable[Observation], alter: Callable[[Track], Track]) -> list[Observation]:
    return [
        replace(observation, tracks=tuple(map(alter, observation.tracks))) for observation in observations
    ]
