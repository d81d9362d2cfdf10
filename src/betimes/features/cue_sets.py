"""A model may name any of these sets of cues."""

from betimes.features.body.descent import DESCENT
from betimes.features.body.landing import LANDING
from betimes.features.body.silhouette import SILHOUETTE, THESIS
from betimes.features.body.skeleton import SKELETON
from betimes.features.interaction.fight_flow import FIGHT_FLOW
from betimes.features.interaction.pair import CLOSE_PAIR, PAIR

CUE_SETS = {
    cue_set.name: cue_set
    for cue_set in (DESCENT, LANDING, SKELETON, PAIR, CLOSE_PAIR, FIGHT_FLOW, SILHOUETTE, THESIS)
}
PERCEPTION_OF = {
    name: "silhouette" if name in (SILHOUETTE.name, THESIS.name) else "pose" for name in CUE_SETS
}
