"""These gates keep an assault model quiet where there is nobody to attack."""

from betimes.engine.spec import Gate

GATES = (Gate("only one person has been seen", lambda scene, _: scene.company.is_alone),)
