"""This says what the pipeline saw at one moment, and what stood between that and an alert."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from betimes.core.types import FrameResult, Look, Reading, Track
from betimes.features.body.floor import was_upright

_POSTURES = {
    "upright": "upright",
    "seated": "seated or bent",
    "resting": "on a bed or sofa",
    "floor": "on the floor",
}
_VERDICTS = (
    "lying on the floor",
    "low on the floor",
    "on a bed or sofa",
    "seated",
    "bent",
    "upright",
    "nobody",
)
_WORTH_TELLING = 0.05  # of a membership that concerns the whole view


def rows_of(result: FrameResult) -> Iterator[dict[str, Any]]:
    """Yield a row for each person or object in view, and one for anything else worth telling."""
    seen = result.observation
    for track in seen.everything:
        readings = [reading for reading in result.readings if reading.tracks[:1] == (track.id,)]
        yield _row(result, track.id, _in_words(track, result), readings)
    notes = [f"a look: {_look_in_words(look)}" for look in seen.looks]
    if seen.is_new_view:
        notes.append("the view changed")
    if not seen.everything:
        notes.append("nobody is followed")
    of_view = [each for each in result.readings if not each.tracks and each.early > _WORTH_TELLING]
    if notes or of_view:
        yield _row(result, None, "; ".join(notes), of_view)


def _row(result: FrameResult, track: int | None, seen: str, readings: list[Reading]) -> dict[str, Any]:
    return {
        "time": round(result.observation.time, 2),
        "track": track,
        "seen": seen,
        "memberships": {
            r.kind: {"early": round(r.early, 2), "confirmed": round(r.confirmed, 2)} for r in readings
        },
        "blocked": {r.kind: r.blocked_by for r in readings if r.blocked_by},
    }


def _in_words(track: Track, result: FrameResult) -> str:
    seen = result.observation
    if not (state := seen.bodies.get(track.id)):
        return f"a {track.sort}" if track.sort == "vehicle" else "an object"
    words = [_POSTURES[state.posture]]
    if state.posture == "floor":
        words[0] += f" for {seen.time - state.posture_since:.0f} s"
    if state.is_held:
        words.append("known only by a look")
    elif not np.isfinite(track.joints).any():
        words.append("no skeleton")
    if state.posture != "upright" and not was_upright(state, seen.time):
        words.append("not lately upright, so no descent is measured")
    return ", ".join(words)


def _look_in_words(look: Look) -> str:
    best = sorted(zip(look.verdict, _VERDICTS, strict=True), reverse=True)[:2]
    words = ", ".join(f"{name} {degree:.2f}" for degree, name in best)
    return (
        f"{words}, after sinking at {look.impact.sinking:.1f} body lengths a second"
        if look.impact.speed
        else words
    )
