"""An `Analysis` gives what the pipeline made of some frames, as columns for pandas or Polars."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from betimes.api.arguments import File, path_of
from betimes.core.errors import BetimesError
from betimes.core.files import write_text
from betimes.core.keypoints import keypoints_of
from betimes.core.types import Alert, FrameResult, Observation, Reading
from betimes.features.cue_sets import CUE_SETS
from betimes.features.stream import SCENE, Measurement, Subject
from betimes.perception.io.export import as_coco, as_mot

Columns = dict[str, Any]
_WHERE = {"source": str, "frame": int, "time": float}


class Moment(NamedTuple):
    """A moment keeps what is known of one frame, without its pixels."""

    source: str
    frame: int
    observation: Observation
    readings: Sequence[Reading]
    measurements: Mapping[str, Mapping[Subject, Measurement]]

    @classmethod
    def of(
        cls, source: str, frame: int, time: float, result: FrameResult, measurements: Mapping[str, Any]
    ) -> "Moment":
        seen = result.observation
        slim = Observation(time, seen.size, seen.tracks, objects=seen.objects, bodies=seen.bodies)
        return cls(source, frame, slim, result.readings, measurements)

    @property
    def where(self) -> tuple[str, int, float]:
        return self.source, self.frame, self.observation.time


class Analysis:
    """`alerts` is a list. `tracks`, `cues` and `memberships` are dicts of equal-length columns."""

    def __init__(self, alerts: list[Alert], moments: Sequence[Moment]) -> None:
        self.alerts, self._moments = alerts, moments

    def __repr__(self) -> str:
        return f"<Analysis of {len(self._moments)} frames, with {len(self.alerts)} alerts>"

    @cached_property
    def tracks(self) -> Columns:
        """There is a row for each person or object in each frame."""
        rows = [(moment, track) for moment in self._moments for track in moment.observation.everything]
        types = _WHERE | {"id": int, "sort": str, "posture": str, "measured": bool}
        types |= dict.fromkeys(("left", "top", "right", "bottom"), float)
        columns = _columns(
            types,
            (
                (
                    *at.where,
                    track.id,
                    track.sort,
                    _posture(at, track.id),
                    track.measured,
                    *track.xyxy.tolist(),
                )
                for at, track in rows
            ),
        )
        # Nested lists are the one form of this that both pandas and Polars take for a column.
        return columns | {"keypoints": [keypoints_of(track.joints).tolist() for _, track in rows]}

    @cached_property
    def memberships(self) -> Columns:
        """There is a row for each kind and person in each frame. The id of the whole view is -1."""
        return _columns(
            _WHERE | {"id": int, "kind": str, "early": float, "confirmed": float},
            (
                (*at.where, (*reading.tracks, SCENE)[0], reading.kind, reading.early, reading.confirmed)
                for at in self._moments
                for reading in at.readings
            ),
        )

    @cached_property
    def cues(self) -> Columns:
        """There is a row for each person in each frame, and a column for each cue of the running models."""
        rows = list(self._subjects())
        columns = _columns(_WHERE | {"id": int}, ((*at.where, subject) for at, subject in rows))
        for name in sorted({name for at in self._moments for name in at.measurements}):
            cues = CUE_SETS[name].names
            values = np.full((len(rows), len(cues)), np.nan)
            for row, (at, subject) in enumerate(rows):
                if measurement := at.measurements.get(name, {}).get(subject):
                    values[row] = measurement.values
            columns |= {f"{name}.{cue}": column for cue, column in zip(cues, values.T.copy(), strict=True)}
        return columns

    def to_mot(self, path: File) -> None:
        """Write the tracks' boxes in MOTChallenge's format."""
        self._write(path, as_mot(self._frames_of_one_source()))

    def to_coco(self, path: File) -> None:
        """Write the people's keypoints and boxes in COCO's format, with each frame's time."""
        self._write(path, as_coco(self._frames_of_one_source()))

    def _subjects(self) -> Iterator[tuple[Moment, Subject]]:
        for at in self._moments:
            yield from ((at, each) for each in sorted(set().union(*at.measurements.values())))

    def _frames_of_one_source(self) -> list[Observation]:
        if len({at.source for at in self._moments}) > 1:
            raise BetimesError("a track file holds one video's tracks; analyse each video by itself")
        return [at.observation for at in self._moments]

    def _write(self, path: File, text: str) -> None:
        try:
            write_text(path_of(path, "path"), text)
        except OSError as error:
            raise BetimesError(f"{path}: {error.strerror}") from None


def _posture(moment: Moment, id: int) -> str:
    return state.posture if (state := moment.observation.bodies.get(id)) else ""


def _columns(types: Mapping[str, type], rows: Iterable[tuple[Any, ...]]) -> Columns:
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    return {name: np.array(column, kind) for (name, kind), column in zip(types.items(), columns, strict=True)}
