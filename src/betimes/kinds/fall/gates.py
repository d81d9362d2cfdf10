"""These gates keep a fall model quiet where going down is no fall."""

from dataclasses import dataclass

import numpy as np

from betimes.core.types import Verdict
from betimes.engine.spec import Gate
from betimes.features.scene_state import SceneState
from betimes.features.stream import Subject


@dataclass(frozen=True)
class GateConfig:
    """These numbers say when a look overrules the way that someone moved."""

    fresh_seconds: float = 4.0  # for which a look speaks of a descent
    on_feet_or_seat: float = 0.5  # more likely than not
    off_floor: float = 0.8  # with beds; a mat or a mattress on the floor is half taken for one
    bent: float = 0.3  # a squat is taken partly for being low on the floor
    crouch_height: float = 0.5  # of their stature; on hands and knees they are lower
    support: float = 0.25  # on the floor, which a bare box needs


_CONFIG = GateConfig()


def _verdict(scene: SceneState, subject: Subject) -> Verdict | None:
    look = scene.bodies[subject].look if subject in scene.bodies else None
    return look.verdict if look and scene.time - look.time < _CONFIG.fresh_seconds else None


def _is_seen_off_floor(scene: SceneState, subject: Subject) -> bool:
    """A look that sees nobody says nothing, since furniture or the dark may hide someone who fell."""
    if not (verdict := _verdict(scene, subject)):
        return False
    up = verdict.seated + verdict.bent + verdict.upright
    return up > _CONFIG.on_feet_or_seat or up + verdict.bed > _CONFIG.off_floor


def _is_crouching(scene: SceneState, subject: Subject) -> bool:
    if not (verdict := _verdict(scene, subject)) or (state := scene.bodies[subject]).posture == "floor":
        return False
    height = state.last_box[3] - state.last_box[1]
    return verdict.bent > _CONFIG.bent and bool(height > _CONFIG.crouch_height * state.stature)


def _is_awaiting_look(scene: SceneState, subject: Subject) -> bool:
    return scene.observation.looking == "waiting" and not _verdict(scene, subject)


def _is_a_bare_box(scene: SceneState, subject: Subject) -> bool:
    """A box also shrinks when its person runs off, or leaves by an edge."""
    own = (track for track in scene.observation.tracks if track.id == subject)
    if scene.observation.looking == "off" or any(np.isfinite(track.joints).any() for track in own):
        return False
    return not (verdict := _verdict(scene, subject)) or verdict.floor < _CONFIG.support


GATES = (
    Gate("they are in a rest zone", lambda scene, subject: subject in scene.resting),
    Gate("a look found them off the floor", _is_seen_off_floor, spares_early=True),
    Gate("they are only crouching", _is_crouching, spares_early=True),
    Gate("a look was about to be taken", _is_awaiting_look, spares_early=True),
    Gate("neither a skeleton nor a look shows anyone there", _is_a_bare_box, spares_early=True),
)
