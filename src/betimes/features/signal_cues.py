"""Make a set of cues from some signals: each as it is now, and as it has lately been."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from betimes.core.types import Observation, Track
from betimes.features.signal_history import SignalHistory
from betimes.features.stream import SILENT, Cue, CueSet, Meter, SceneMeter

CUES_PER_SIGNAL = 5
_RATE_SECONDS, _MEAN_SECONDS = 0.12, 0.5


class Signal(NamedTuple):
    """A signal is a measurement of one moment, with the words for little and much of it."""

    name: str
    thing: str
    low: str
    high: str

    @property
    def cues(self) -> tuple[Cue, ...]:
        name, thing, low, high = self
        between = f"{thing} between {low} and {high}"
        if not (low and high):
            said = Cue(name, low and f"{thing} {low}", high and f"{thing} {high}")
            return tuple(
                said._replace(name=name + ending) for ending in ("", "_rate", "_mean", "_least", "_most")
            )
        return (
            Cue(name, f"{thing} {low}", f"{thing} {high}", between, name),
            Cue(
                f"{name}_rate", f"{thing} from {high} to {low}", f"{thing} from {low} to {high}", SILENT, name
            ),
            Cue(f"{name}_mean", f"{thing} {low}", f"{thing} {high}", between, name),
            Cue(f"{name}_least", f"{thing} {low} at times", f"{thing} {high} throughout", between, name),
            Cue(f"{name}_most", f"{thing} {low} throughout", f"{thing} {high} at times", between, name),
        )


def with_history(
    name: str,
    signals: Sequence[Signal],
    meter: Callable[[], Meter],
    seconds: float,
    **traits: Any,
) -> CueSet:
    cues = tuple(cue for signal in signals for cue in signal.cues)
    names = [cue.name for cue in cues]
    return CueSet(name, cues, lambda: _HistoryMeter(meter(), signals, names, seconds), **traits)


class _HistoryMeter:
    def __init__(self, meter: Meter, signals: Sequence[Signal], names: list[str], seconds: float) -> None:
        self._meter, self._signals, self._names, self._seconds = meter, signals, names, seconds
        self._trail = SignalHistory(len(signals), seconds)

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        named, trail = self._meter.update(observation, tracks), self._trail
        now = np.array([named[signal.name] for signal in self._signals])
        trail.add(observation.time, now)
        least, most = trail.lowest(self._seconds), trail.highest(self._seconds)
        table = np.array([now, trail.rate(_RATE_SECONDS), trail.mean(_MEAN_SECONDS), least, most])
        return dict(zip(self._names, table.T.ravel().tolist(), strict=True))

    def involved(self, observation: Observation) -> tuple[int, ...]:
        return cast(SceneMeter, self._meter).involved(observation)
