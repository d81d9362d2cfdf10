"""Every set of cues that a model may name."""

from betimes.cues.descent import DESCENT

CUE_SETS = {cue_set.name: cue_set for cue_set in (DESCENT,)}
