"""These measurements of someone's time on the floor are words of the rule language."""

import math

from betimes.core.types import BodyState
from betimes.features.body.descent import UPRIGHT_SECONDS
from betimes.features.body.state import CONFIG

_LANDING_SECONDS = 3.0


def time_on_floor(state: BodyState, now: float) -> float:
    return now - state.posture_since if state.posture == "floor" else 0.0


def time_lying_still(state: BodyState, now: float) -> float:
    """Return how long someone who was seen to go down has lain on the floor without moving."""
    return (
        min(time_on_floor(state, now), now - state.still_since)
        if _is_seen_lying(state) and state.came_down
        else 0.0
    )


def since_unwatched_descent(state: BodyState, now: float) -> float:
    """Return how long someone has lain on the floor who got there while frames were missing."""
    return time_on_floor(state, now) if _is_seen_lying(state) and state.came_down_unwatched else math.nan


def time_out_of_sight(state: BodyState, now: float) -> float:
    """Return how long ago they dropped from view, as behind furniture, if they have stayed so."""
    return now - state.hidden_since if state.posture == "floor" and state.hidden_since <= now else math.nan


def since_rolling_out(state: BodyState, now: float) -> float:
    return time_on_floor(state, now) if state.rolled_out else math.nan


def landing_speed(state: BodyState, now: float) -> float:
    look = state.landing
    is_fresh = state.posture == "floor" and look and now - look.time < _LANDING_SECONDS
    return look.impact.speed if look and is_fresh else math.nan


def was_upright(state: BodyState, now: float) -> float:
    return float(now - state.upright_at < UPRIGHT_SECONDS)


def _is_seen_lying(state: BodyState) -> bool:
    return state.look is not None and state.look.verdict.lying > CONFIG.lying
