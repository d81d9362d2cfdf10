"""These cues of a struggle come from optical flow, and carry on while two people are one box."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betimes.core import boxes
from betimes.core.types import Floats, Flow, Observation, Track, as_complex
from betimes.features.body.parts import ramp
from betimes.features.signal_cues import Signal, with_history

_SIGHTING_SECONDS, _COMPANY_SECONDS = 0.7, 2.5
_MARGIN, _MOVING_SPEED = 0.15, 0.05  # body lengths, and those a second
_REVERSAL_SECONDS, _REVERSAL_SPEED = 0.22, 0.08
_TRACK_SCORE = 0.6


class _FightFlowMeter:
    """Measures round whichever person, followed or only glimpsed, is most in turmoil."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, Floats]] = deque()  # (n, 6): box, score, and how surely in company
        self._flows: deque[tuple[float, Flow]] = deque()
        self._focus: Floats | None = None

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        assert observation.flow is not None
        flow = as_complex(observation.flow)
        change, reversal = self._against_the_past(observation.time, flow)
        self._remember(observation, speeds := np.abs(flow))
        lately = [people for time, people in self._seen if observation.time - time <= _SIGHTING_SECONDS]
        if not lately:
            return dict.fromkeys(_NAMES, math.nan)
        everyone = np.concatenate([people for _, people in self._seen])
        people = everyone[-sum(map(len, lately[-3:])) :]
        closeness = _closeness(people, everyone)
        company = (closeness * everyone[:, 5]).max(axis=1)
        windows = [boxes.flow_cells(boxes.grown(person[:4], _MARGIN), observation.size) for person in people]
        units = [boxes.longer_side(person[:4]) for person in people]
        stir = reversal + change / 4
        turmoil = np.array([_mean(stir[window]) / unit for window, unit in zip(windows, units, strict=True)])
        at = int((turmoil * (0.2 + company) * np.sqrt(units)).argmax())
        self._focus, window = people[at, :4], windows[at]
        elsewhere = (np.count_nonzero(flow) - np.count_nonzero(flow[window])) / max(
            flow.size - flow[window].size, 1
        )
        posed = [_mean(np.isfinite(track.joints[:, 0])) for track in self._near(observation)]
        sureness = max(people[:, 4] * (closeness[at, -len(people) :] > 0.8))
        in_company = ramp(company[at], 0.05, 0.4)
        alone = max(sureness, 0.8 * max(posed, default=0)) * (1 - in_company)
        here = math.sqrt(_strongest(reversal[window], 6) / units[at])
        most_reversal, usual_unit = _strongest(reversal, 12), median(units)
        anywhere = math.sqrt(most_reversal / usual_unit)
        return _flow_signals(flow[window] / units[at], change[window] / units[at]) | {
            "reversal": here,
            "reversing": _mean(reversal[window] > _REVERSAL_SPEED * units[at]),
            "reversal_anywhere": anywhere,
            "reversal_in_company": here * in_company,
            "reversal_unless_alone": anywhere * (1 - ramp(alone, 0.4, 0.75)),
            "wavering": most_reversal / (_strongest(speeds, 12) + 0.2 * usual_unit),
            "distinct": sum(share > 0.8 for share in posed) / 2,
            "alone": alone,
            "company": company[at],
            "throng": float(closeness[at, -len(lately[-1]) :].sum()),
            "elsewhere": elsewhere,
        }

    def involved(self, observation: Observation) -> tuple[int, ...]:
        return tuple(track.id for track in self._near(observation))

    def _near(self, observation: Observation) -> list[Track]:
        if (focus := self._focus) is None:
            return []
        near = [
            track for track in observation.tracks if boxes.shared_area(track.xyxy, boxes.grown(focus, 0.4))
        ]
        return sorted(near, key=lambda track: -boxes.iou(track.xyxy, focus))[:2]

    def _against_the_past(self, time: float, flow: Flow) -> tuple[Floats, Floats]:
        """Each cell's change since the last look, and how fast it goes back the way that it lately came."""
        while len(self._flows) > 1 and time - self._flows[1][0] >= _REVERSAL_SECONDS:
            self._flows.popleft()
        earlier, last = (self._flows[0][1], self._flows[-1][1]) if self._flows else (flow, flow)
        self._flows.append((time, flow))
        return np.abs(flow - last), np.sqrt(np.maximum(-(flow * earlier.conj()).real, 0))

    def _remember(self, observation: Observation, speeds: Floats) -> None:
        posed = [
            [*track.xyxy, _TRACK_SCORE] for track in observation.tracks if np.isfinite(track.joints).any()
        ]
        for people in (observation.detections, np.reshape(posed, (-1, 5))):
            if people is not None and len(people):
                self._seen.append(
                    (observation.time, np.column_stack([people, _company(people, speeds, observation.size)]))
                )
        while self._seen and observation.time - self._seen[0][0] > _COMPANY_SECONDS:
            self._seen.popleft()


def _company(people: Floats, speeds: Floats, size: tuple[int, int]) -> Floats:
    """How surely each is beside someone who is moving too: a chair, or someone at a desk, is no company."""
    company = np.zeros(len(people))
    if len(people) == 1:
        return company
    closeness = _closeness(people, people)
    for a, b in np.argwhere(np.triu(closeness, 1)).tolist():
        first, second = people[a, :4], people[b, :4]
        # One body is often found twice, as a whole and as a part.
        if max(boxes.share_inside(first, second), boxes.share_inside(second, first)) > 0.85:
            continue
        stirring = min(
            _mean(speeds[boxes.flow_cells(box, size)] > _MOVING_SPEED * boxes.longer_side(box))
            for box in (first, second)
        )
        sureness = closeness[a, b] * min(people[a, 4], people[b, 4]) * ramp(stirring, 0.05, 0.3)
        company[a], company[b] = max(company[a], sureness), max(company[b], sureness)
    return company


def _closeness(some: Floats, others: Floats) -> Floats:
    """(some, others): 1 within arm's reach and at a like distance from the camera, 0 when well apart."""
    a, b = (np.maximum((each[:, 2:4] - each[:, :2]).max(axis=1), 1) for each in (some, others))
    across = np.subtract.outer(some[:, 0] + some[:, 2], others[:, 0] + others[:, 2]) / 2
    larger = np.maximum.outer(a, b)
    gap = np.hypot(across, 1.5 * np.subtract.outer(some[:, 3], others[:, 3])) / larger
    alike = np.minimum.outer(a, b) / larger
    return ((1.2 - gap) / 0.6).clip(0, 1) * ((alike - 0.45) / 0.25).clip(0, 1)


def _strongest(cells: Floats, count: int) -> float:
    return _mean(np.sort(cells, axis=None)[-count:])


def _mean(cells: NDArray[Any]) -> float:
    """A third of the time that `mean` takes on so few."""
    return float(cells.sum()) / cells.size


def _flow_signals(flow: Flow, change: Floats) -> dict[str, float]:
    speeds = np.abs(flow)
    moving = speeds > _MOVING_SPEED
    moves = flow[moving]
    count, half = max(len(moves), 3), max(len(flow) // 2, 1)
    drift = moves.sum() / count
    signals = {
        "energy": speeds[moving].sum() / count,
        "fastest": _strongest(speeds, 3),
        "churn": np.abs(moves - drift).sum() / count,
        "jerk": change[moving].sum() / count,
        "upper_jerk": _mean(change[:half]),
        "upper_energy": _mean(speeds[:half]),
        "lower_energy": _mean(speeds[-half:]),
        "vertical": np.abs(moves.imag).sum() / count,
        "drift": abs(drift),
    }
    # Roots, so that evenly spaced terms tell slow movements apart too.
    roots = {name: math.sqrt(value) for name, value in signals.items()}
    return roots | {"coverage": _mean(moving), "disorder": signals["churn"] / (signals["energy"] + 0.05)}


# A struggle only ever adds to these, so most have words, and a say, at one end alone.
_SIGNALS = (
    Signal("reversal", "bodies", "", "going to and fro"),
    Signal("reversing", "bodies", "", "going to and fro"),
    Signal("reversal_anywhere", "bodies", "", "going to and fro"),
    Signal("wavering", "bodies", "", "going to and fro"),
    Signal("distinct", "figures", "tangled", ""),  # where two skeletons are clear, they tell more
    Signal("alone", "figures", "tangled", ""),
    Signal("reversal_in_company", "two bodies", "", "going to and fro"),
    Signal("reversal_unless_alone", "bodies", "", "going to and fro"),
    Signal("energy", "movement", "", "violent"),
    Signal("fastest", "limbs", "", "flying"),
    Signal("churn", "bodies", "", "going all ways"),
    Signal("jerk", "movement", "", "jerky"),
    Signal("upper_jerk", "upper bodies", "", "jerking"),
    Signal("upper_energy", "upper bodies", "", "thrashing"),
    Signal("lower_energy", "legs", "planted", ""),
    Signal("vertical", "bodies", "on their feet", ""),
    Signal("drift", "people", "in one place", ""),
    Signal("coverage", "bodies", "", "all in motion"),
    Signal("disorder", "movement", "", "chaotic"),
    Signal("company", "people", "", "at close quarters"),
    Signal("throng", "people", "few", "crowding in"),
    Signal("elsewhere", "the rest of the view", "still", ""),  # a shaken camera is no fight
)
_NAMES = [signal.name for signal in _SIGNALS]
FIGHT_FLOW = with_history(
    "melee", _SIGNALS, _FightFlowMeter, 1.0, actors=0, effort=("reversal_mean",), needs_company=True
)
