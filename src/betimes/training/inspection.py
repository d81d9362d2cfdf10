"""This tells a user whom a training clip followed, and what is wrong with the footage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betimes.core import boxes
from betimes.core.types import Observation, Track
from betimes.datasets.observed import ObservedClip
from betimes.features.stream import SCENE
from betimes.training.recipe import Followed

_MOVING_CELLS, _MOVING_FRAMES, _ONE_WAY = 0.12, 0.25, 0.6
_ENOUGH_JOINTS, _GOOD_SKELETON_FRAMES = 10, 0.5


@dataclass(frozen=True)
class Finding:
    """A finding describes one labelled event of one clip."""

    clip: str
    label: str
    who: str
    flags: list[str]
    followed: Followed | None


def inspect(observed: ObservedClip, followed: Sequence[Followed], labels: Sequence[str]) -> list[Finding]:
    flags = ["moving camera"] * _camera_moves(observed.observations)
    findings, left = [], list(followed)
    for event in (event for event in observed.clip.events if event.label in labels):
        actor = next((each for each in left if each.label == event.label), None)
        if not actor:
            findings.append(Finding(observed.clip.name, event.label, "nobody", [*flags, "nobody seen"], None))
            continue
        left.remove(actor)
        if actor.subject == SCENE:
            findings.append(
                Finding(observed.clip.name, event.label, "the flow round those in view", flags, None)
            )
            continue
        start, end = event.span or (0.0, np.inf)
        frames = [seen for seen in observed.observations if start <= seen.time <= end]
        tracks = [track for seen in frames for track in seen.tracks if track.id == actor.subject]
        who = f"{_who(observed.observations, actor)}, in {len(tracks) / max(len(frames), 1):.0%} of frames"
        findings.append(
            Finding(observed.clip.name, event.label, who, flags + ["poor skeleton"] * _is_poor(tracks), actor)
        )
    return findings or [Finding(observed.clip.name, "none", "everyone", flags, None)]


def _who(observations: Sequence[Observation], followed: Followed) -> str:
    tracks = next(seen for seen in observations if seen.time >= followed.time).tracks
    order = [track.id for track in sorted(tracks, key=lambda track: boxes.centre(track.xyxy)[0])]
    place = (
        f"{order.index(followed.subject) + 1} of {len(order)} from the left" if len(order) > 1 else "alone"
    )
    return f"person {followed.subject} ({place} at {followed.time:.1f} s)"


def _is_poor(tracks: Sequence[Track]) -> bool:
    if any(track.outline is not None for track in tracks):
        return False
    good = sum(np.isfinite(track.joints[:, 0]).sum() >= _ENOUGH_JOINTS for track in tracks)
    return bool(good < _GOOD_SKELETON_FRAMES * len(tracks))


def _camera_moves(observations: Sequence[Observation]) -> bool:
    """Then the room itself flows one way, away from the people."""
    moving = []
    for seen in observations:
        if seen.flow is None:
            continue
        if seen.is_new_view:  # perception has taken the camera's own movement out of this flow
            moving.append(True)
            continue
        room = np.ones(seen.flow.shape[:2], bool)
        for track in seen.tracks:
            room[boxes.flow_cells(boxes.grown(track.xyxy, 0.1), seen.size)] = False
        flow = seen.flow[room].astype(float)
        speeds = np.linalg.norm(flow, axis=1)
        is_wide = (speeds > 0.01 * seen.size[1]).sum() > _MOVING_CELLS * max(len(speeds), room.size / 3)
        moving.append(is_wide and np.linalg.norm(flow.sum(axis=0)) > _ONE_WAY * speeds.sum())
    return bool(moving and np.mean(moving) > _MOVING_FRAMES)
