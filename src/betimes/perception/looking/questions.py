"""These functions find the places that are worth a look. Each look costs a tenth of a second."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Impact, Observation
from betimes.features.body.parts import Body, tilt
from betimes.features.body.posture import is_standing
from betimes.features.body.state import BodyHistory, is_surely_down
from betimes.perception.looking.impact import FlowHistory


@dataclass(frozen=True)
class QuestionConfig:
    """These numbers say what is worth a look. Lengths are those of the body."""

    sinking: float = 0.4  # lengths a second: nearly every fall is faster, and most sitting down is not
    drop: float = 0.2  # lengths in one movement; less is an arm
    head_drop: float = 0.4  # lengths in one movement, which is more than to a chair
    speed: float = 1.0  # lengths a second any way, for someone who is seen from above
    doubted: float = 1.8  # times as much is asked of someone who is lost, or who seems to stand
    after_seconds: float = 0.55  # from the fastest moment, by which a body has landed
    resting_speed: float = 0.6  # lengths a second: someone who has landed may still roll
    least_blob: float = 0.15  # of the picture's longer side: a smaller shape is no grown person
    least_pixels: int = 24  # of a body's length; the network sees nothing in fewer
    least_width: float = 0.6  # of its height: a narrower skeleton is someone on their feet
    doubtful: float = 0.25  # a look that gives the floor less than this is believed
    down_seconds: float = 2.0  # that someone has stayed where they seem to be on the floor
    low_seconds: float = 8.0  # of stillness, for someone who has lost height
    seated_seconds: float = 45.0  # at one spot, for anyone else


CONFIG = QuestionConfig()


class Region(NamedTuple):
    """A region is somewhere that a person may be."""

    xyxy: Floats
    length: float
    person: int | None  # None for a shape that no track has followed
    is_doubted: bool  # only a hard landing there is worth a look
    head_drop: tuple[float, float] = 0.0, 0.0  # in pixels, and when


class Question(NamedTuple):
    """A question is a place to look at, since when it has been so, and the movement that ended there."""

    xyxy: Floats
    since: float
    impact: Impact = Impact()


def regions_of(
    seen: Observation, people: Collection[BodyHistory], blobs: Sequence[Floats], is_view_new: bool
) -> list[Region]:
    """A track may hold only a part of someone, so it is joined to the foreground that it lies on."""
    standing = [
        track for track in seen.tracks if _seems_to_stand(Body.of(track), seen.bodies[track.id].stature)
    ]
    regions, explained, least = [], set(), CONFIG.least_blob * max(seen.size)
    for person in people:
        track, stature = person.track, person.stature
        xyxy, most = track.xyxy, max(1.3 * stature, 2.2 * boxes.longer_side(track.xyxy), 3 * least)
        under = [at for at, blob in enumerate(blobs) if boxes.overlap(track.xyxy, blob) > 0.4]
        for at in under:
            if boxes.longer_side(joined := boxes.union(xyxy, blobs[at])) < most:
                explained.add(at)
                if all(boxes.share_inside(other.xyxy, blobs[at]) < 0.5 for other in standing):
                    xyxy = joined
        is_lost = track.id not in seen.bodies
        if is_lost and is_view_new:  # there is no foreground yet to show where they went
            xyxy, is_lost = xyxy + np.array([-0.2, 0, 0.2, 0.1]) * stature, False
        # Someone who is lost has simply left, unless they were down: they may only match the floor.
        if under or not is_lost or person.is_down:
            length = max(stature, 0.8 * boxes.longer_side(xyxy))
            regions.append(
                Region(xyxy, length, track.id, is_lost or track in standing, person.head_drop(seen.time))
            )
    # What moves beside someone who is up and about is their shadow, or something in their hands.
    # What is beside someone low is in the look at them.
    astir = [boxes.grown(t.xyxy, 0.5) for t in standing if seen.time - seen.bodies[t.id].still_since < 2]
    low = [boxes.grown(region.xyxy, 0.1) for region in regions if not region.is_doubted]
    for at, blob in enumerate(blobs):
        width, height = boxes.extent(blob)
        is_near = any(boxes.shared_area(blob, box) for box in (*astir, *low))
        if at not in explained and width > max(least, height / 2) and height > least / 3 and not is_near:
            regions.append(Region(blob, max(width, height, 2 * least), None, False))
    return [region for region in regions if region.length >= CONFIG.least_pixels]


def _seems_to_stand(body: Body, stature: float) -> bool:
    """Arms held out widen the box of someone whose skeleton is upright from the knees."""
    return is_standing(body, stature) or (
        tilt(body.knees, body.shoulders) < 20 and body.height > 0.8 * stature
    )


def landing_in(region: Region, seen: Observation, flows: FlowHistory) -> tuple[Question | None, bool]:
    """Ask about something that has just gone down fast, and say whether it has come to rest."""
    state = seen.bodies.get(region.person or 0)
    more = CONFIG.doubted if region.is_doubted else 1.0
    head_drop, dropped_at = region.head_drop[0] / region.length, region.head_drop[1]
    has_dropped = head_drop > CONFIG.head_drop * more
    if flows.fastest < CONFIG.sinking * (0.5 if has_dropped else more) * region.length:
        return None, False
    impact, since, moved_at, sinking_now, speed_now = flows.at(region.xyxy, region.length, seen)
    if flows.is_sparse and head_drop > impact.drop:  # their box stands in for the flow
        fastest = max(impact.sinking, head_drop / CONFIG.after_seconds)
        impact = Impact(fastest, head_drop, max(impact.descent, head_drop), max(impact.speed, fastest))
    impact, has_sunk = (
        impact._replace(head_drop=head_drop),
        impact.sinking > CONFIG.sinking * more and impact.drop > CONFIG.drop * more,
    )
    if not has_sunk and has_dropped and impact.sinking > CONFIG.sinking / 2:
        since = dropped_at
    elif not has_sunk:
        may_be_from_above = not state or state.upright_at == -math.inf or state.is_from_above
        if not may_be_from_above or impact.speed < CONFIG.speed * more:
            return None, False
        since = moved_at
    elif impact.speed < impact.sinking / 2:
        return None, False  # it was something above this place that moved
    is_at_rest = sinking_now < 0.4 * max(impact.sinking, CONFIG.sinking) and speed_now < CONFIG.resting_speed
    return Question(region.xyxy, since, impact), is_at_rest and seen.time - since > CONFIG.after_seconds


def may_have_fallen(region: Region, seen: Observation, since: float) -> bool:
    """Say whether a shape may be someone who fell in a gap. Lying toward the camera, they look narrow."""
    state, (width, height) = seen.bodies.get(region.person or 0), boxes.extent(region.xyxy)
    if state and (look := state.look):  # one just after the gap may have caught them on their way down
        return look.time > since and look.verdict.floor > CONFIG.doubtful and not is_surely_down(look.verdict)
    has_skeleton = any(np.isfinite(t.joints).any() for t in seen.tracks if t.id == region.person)
    return not has_skeleton or bool(width > CONFIG.least_width * height)


def stay_in(region: Region, seen: Observation) -> Question | None:
    """Ask about someone who has stayed low, and has not been looked at there."""
    if not (state := seen.bodies.get(region.person or 0)) or state.look:
        return None
    stayed, still = seen.time - state.settled_at, seen.time - state.still_since
    on_floor = seen.time - state.posture_since
    is_low = boxes.extent(state.last_box)[1] < 0.55 * state.stature
    is_due = (
        (
            state.posture == "floor"
            and min(stayed, on_floor) > CONFIG.down_seconds
            and max(still, on_floor / 3) > CONFIG.down_seconds
        )
        or (is_low and not region.is_doubted and still > CONFIG.low_seconds)
        or stayed > CONFIG.seated_seconds
    )
    return Question(region.xyxy, state.settled_at) if is_due else None
