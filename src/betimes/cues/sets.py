"""Every set of cues that a model may name."""

from betimes.cues.descent import DESCENT
from betimes.cues.melee import MELEE
from betimes.cues.pair import CLOSE_PAIR, PAIR
from betimes.cues.silhouette import SILHOUETTE, THESIS
from betimes.cues.skeleton import SKELETON

CUE_SETS = {
    cue_set.name: cue_set for cue_set in (DESCENT, SKELETON, PAIR, CLOSE_PAIR, MELEE, SILHOUETTE, THESIS)
}
PERCEPTION_OF = {
    name: "silhouette" if name in (SILHOUETTE.name, THESIS.name) else "pose" for name in CUE_SETS
}
