"""Published methods, to set beside ours. They need the extra `betimes[baselines]`."""

from betimes.evaluation.baselines import dtw, frames, hmm, lds, mhi, mmed, stip, trajectories

BASELINES = {
    rival.name: rival
    for module in (frames, mhi, stip, trajectories, dtw, hmm, lds, mmed)
    for rival in module.BASELINES
}
