"""These functions find the places that are worth a look. Each look costs a tenth of a second."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Impact, Observation
from betimes.features.body.parts import Body
from betimes.features.body.posture import is_standing
from betimes.features.body.state import BodyHistory
from betimes.perception.looking.impact import FlowHistory


@dataclass(frozen=True)
class QuestionConfig:
    """These numbers say what is worth a look. Lengths are those of the body."""

    sinking: float = 0.4  # lengths a second: nearly every fall is faster, and most sitting down is not
    drop: float = 0.2  # lengths in one movement; less is an arm
    speed: float = 1.0  # lengths a second any way, for someone who is seen from above
    untracked: float = 1.4  # times as much is asked of what no track has followed
    after_seconds: float = 0.55  # from the fastest moment, by which a body has landed
    resting_speed: float = 0.6  # lengths a second: someone who has landed may still roll
    least_blob: float = 0.15  # of the picture's longer side: a smaller shape is no grown person
    least_pixels: int = 24  # of a body's length; the network sees nothing in fewer
    down_seconds: float = 2.0  # that someone has stayed where they seem to be on the floor
    low_seconds: float = 8.0  # of stillness, for someone who has lost height, or for a shape
    seated_seconds: float = 45.0  # at one spot, for anyone else who is not standing


CONFIG = QuestionConfig()


class Region(NamedTuple):
    """A region is somewhere that a person may be, and is not plainly standing."""

    xyxy: Floats
    length: float
    person: int | None  # None for a shape that no track has followed


class Question(NamedTuple):
    """A question is a place to look at, since when it has been so, and the movement that ended there."""

    xyxy: Floats
    since: float
    impact: Impact = Impact()


def regions_of(seen: Observation, lost: Sequence[BodyHistory], blobs: Sequence[Floats]) -> list[Region]:
    """A track may hold only a part of someone, so it is joined to the foreground that it lies on."""
    people = [(t, seen.bodies[t.id].stature) for t in seen.tracks] + [(p.track, p.stature) for p in lost]
    standing = [t for t in seen.tracks if is_standing(Body.of(t), seen.bodies[t.id].stature)]
    regions, explained = [], set()
    for track, stature in people:
        xyxy, most = track.xyxy, max(1.3 * stature, 2.2 * boxes.longer_side(track.xyxy))
        for at, blob in enumerate(blobs):
            if boxes.overlap(track.xyxy, blob) < 0.4:
                continue
            joined = boxes.union(xyxy, blob)
            if boxes.longer_side(joined) < most:
                explained.add(at)
                if all(boxes.share_inside(other.xyxy, blob) < 0.5 for other in standing):
                    xyxy = joined
        if track not in standing:
            regions.append(Region(xyxy, max(stature, boxes.longer_side(xyxy)), track.id))
    least = CONFIG.least_blob * max(seen.size)
    for at, blob in enumerate(blobs):
        is_large = boxes.longer_side(blob) > least and boxes.area(blob) > least**2 / 2
        if is_large and at not in explained and all(boxes.overlap(t.xyxy, blob) < 0.4 for t in standing):
            regions.append(Region(blob, max(boxes.longer_side(blob), 2 * least), None))
    return [region for region in regions if region.length >= CONFIG.least_pixels]


def landing_in(region: Region, seen: Observation, flows: FlowHistory, is_last: bool) -> Question | None:
    """Ask about something that has just gone down fast, and has come to rest."""
    state = seen.bodies.get(region.person or 0)
    more = CONFIG.untracked if region.person is None else 1.0
    if flows.fastest < CONFIG.sinking * more * region.length:
        return None
    impact, since, moved_at, sinking_now, speed_now = flows.at(region.xyxy, region.length, seen)
    if impact.sinking < CONFIG.sinking * more or impact.drop < CONFIG.drop * more:
        is_from_above = not state or seen.time - state.upright_at > 5
        if not is_from_above or impact.speed < CONFIG.speed * more:
            return None
        since = moved_at
    elif impact.speed < impact.sinking / 2:
        return None  # it was something above this place that moved
    is_at_rest = sinking_now < 0.4 * max(impact.sinking, CONFIG.sinking) and speed_now < CONFIG.resting_speed
    if is_last or (is_at_rest and seen.time - since > CONFIG.after_seconds):
        return Question(region.xyxy, since, impact)
    return None


def stay_in(region: Region, seen: Observation) -> Question | None:
    """Ask about someone who has stayed low, and has not been looked at there."""
    if not (state := seen.bodies.get(region.person or 0)) or state.look:
        return None
    stayed, still = seen.time - state.settled_at, seen.time - state.still_since
    is_low = boxes.extent(state.last_box)[1] < 0.55 * state.stature
    is_due = (
        (state.posture == "floor" and min(stayed, seen.time - state.posture_since) > CONFIG.down_seconds)
        or (is_low and still > CONFIG.low_seconds)
        or stayed > CONFIG.seated_seconds
    )
    return Question(region.xyxy, state.settled_at) if is_due else None


def survey_of(edges: tuple[int, int, int, int]) -> Iterator[Floats]:
    """Yield overlapping parts of a view, lowest first, in which someone may lie who has never moved."""
    left, top, right, bottom = edges
    width, height = (right - left) / 2, (bottom - top) / 2
    for down, across in np.ndindex(3, 3):
        x, y = left + across * width / 2, bottom - height - down * height / 2
        yield np.array([x, y, x + width, y + height])
