"""These gates keep a fall model quiet where going down is no fall."""

from betimes.engine.spec import Gate
from betimes.features.scene_state import SceneState
from betimes.features.stream import Subject

_OFF_FLOOR, _FRESH_SECONDS = 0.2, 4.0


def _is_seen_off_floor(scene: SceneState, subject: Subject) -> bool:
    """A look that sees nobody says nothing, since furniture or the dark may hide someone who fell."""
    look = scene.bodies[subject].look if subject in scene.bodies else None
    if not look or scene.time - look.time > _FRESH_SECONDS:
        return False
    return look.verdict.floor < _OFF_FLOOR * (1 - look.verdict.nobody)


GATES = (
    Gate("they are in a rest zone", lambda scene, subject: subject in scene.resting),
    Gate("a look found them off the floor", _is_seen_off_floor, spares_early=True),
)
