"""These gates keep a fall model quiet where going down is no fall."""

from betimes.engine.spec import Gate

GATES = (Gate("in a rest zone", lambda scene, subject: subject in scene.resting),)
