"""Read another estimator's keypoints, from COCO's JSON or from NumPy's arrays, as observations."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from betimes.core import keypoints, limits
from betimes.core.errors import BetimesError, InputError
from betimes.core.files import read_text
from betimes.core.types import JOINT_COUNT, Observation
from betimes.perception.tracking.keypoints import KeypointTracker


@dataclass
class _Frame:
    time: float | None = None
    people: list[Any] = field(default_factory=list)
    ids: list[Any] = field(default_factory=list)
    boxes: list[Any] = field(default_factory=list)


class KeypointFile:
    """A keypoint file gives each frame's people. It has times of its own, or else needs a frame rate."""

    def __init__(self, path: Path, rate: float | None = None, size: tuple[int, int] | None = None) -> None:
        self._path, self._rate, self.size = path, rate, size
        self._frames: dict[int, _Frame] = {}
        try:
            self._read_coco() if path.suffix.lower() == ".json" else self._read_arrays()
            self._check()
        except BetimesError as error:
            raise self._error(error) from None

    def __iter__(self) -> Iterator[Observation]:
        tracker, (first, *_, last) = KeypointTracker(self.size), sorted([*self._frames] * 2)
        start = self._frames[first].time
        for number in sorted(self._frames) if start is not None else range(min(first, 1), last + 1):
            frame = self._frames.get(number) or _Frame()
            time = (
                (number - min(first, 1)) / (self._rate or 1) if start is None else (frame.time or 0) - start
            )
            ids = frame.ids if len(frame.ids) == len(frame.people) else None
            try:
                yield tracker.update(frame.people, time, ids, frame.boxes or None)
            except BetimesError as error:
                raise self._error(f"frame {number}: {error}") from None

    def _error(self, cause: object) -> InputError:
        return InputError(f"{self._path}: {str(cause).removeprefix(f'{self._path}: ')}")

    def _check(self) -> None:
        if not self._frames:
            raise BetimesError("it holds no frame")
        if max(self._frames) > limits.TRACK_FRAMES:
            raise BetimesError(f"frame {max(self._frames)} is over the limit of {limits.TRACK_FRAMES:,}")
        if problem := limits.oversize(*self.size or (1, 1)):
            raise BetimesError(problem)
        times = [self._frames[number].time for number in sorted(self._frames)]
        if any(time is not None for time in times):
            seconds = keypoints.numbers(times, "its times")  # type: ignore[arg-type]
            if not np.isfinite(seconds).all() or (np.diff(seconds) <= 0).any():
                raise BetimesError("every frame needs a time, later than that of the frame before")
        elif not (self._rate or 0) > 0:
            raise BetimesError("a keypoint file with no times needs its frame rate; give --fps")

    def _read_coco(self) -> None:
        try:
            content = json.loads(read_text(self._path))
            whole = content if isinstance(content, dict) else {"annotations": content}
            self._rate = self._rate or float(whole.get("fps") or whole.get("info", {}).get("fps") or 0)
            numbers = {image["id"]: _frame_number(image) for image in whole.get("images", ())}
            if len(set(numbers.values())) < len(numbers):
                raise BetimesError(
                    "two of its images have one frame number; give each video a file of its own"
                )
            for image in whole.get("images", ()):
                self._frames[numbers[image["id"]]] = _Frame(float(image["time"]) if "time" in image else None)
                self.size = (
                    self.size or (image.get("width") and (int(image["width"]), int(image["height"]))) or None
                )
            for person in whole["annotations"]:
                number = numbers[person["image_id"]] if numbers else _number_in(person["image_id"])
                _add(person, self._frames.setdefault(number, _Frame()))
        except json.JSONDecodeError as error:
            raise BetimesError(f"not JSON: {error.msg} at line {error.lineno}") from None
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            raise BetimesError(
                "not COCO keypoints: each annotation needs the image_id of a numbered frame, and 17 keypoints"
            ) from None

    def _read_arrays(self) -> None:
        arrays = _arrays_in(self._path)
        if "keypoints" not in arrays:
            raise BetimesError(f"it has no array named keypoints, only {', '.join(arrays) or 'nothing'}")
        points, ids = arrays["keypoints"], arrays.get("ids", arrays.get("id"))
        if points.ndim not in (3, 4) or points.shape[-2] != JOINT_COUNT:
            raise BetimesError(
                f"keypoints are (frames, people, 17, 2 or 3), or (frames, 17, 2 or 3), not {points.shape}"
            )
        times = keypoints.numbers(arrays["time"], "time").ravel() if "time" in arrays else None
        if (times is not None and len(times) != len(points)) or (
            ids is not None and ids.shape != points.shape[:-2]
        ):
            raise BetimesError("its time or its ids do not match its keypoints in shape")
        self._rate = self._rate or float(keypoints.numbers(arrays.get("fps", 0), "fps").max())
        # Rows of one time are the people of one frame.
        numbers = range(len(points)) if times is None else np.unique(times, return_inverse=True)[1].tolist()
        for row, number in enumerate(numbers):
            frame = self._frames.setdefault(number, _Frame(None if times is None else float(times[row])))
            people = keypoints.numbers(points[row], "keypoints").reshape(-1, *points.shape[-2:])
            is_there = np.nan_to_num(people).any(axis=(1, 2))  # the rest is padding
            frame.people.extend(people[is_there])
            frame.ids.extend(() if ids is None else ids[row].reshape(-1)[is_there])


def _arrays_in(path: Path) -> dict[str, Any]:
    try:
        saved = np.load(path, mmap_mode="r", allow_pickle=False)
        is_one = isinstance(saved, np.ndarray)
        if (
            saved.nbytes if is_one else sum(each.file_size for each in saved.zip.infolist())
        ) > limits.TEXT_BYTES:
            raise BetimesError(f"its arrays are over the limit of {limits.TEXT_BYTES // 10**6} MB")
        if is_one:
            return {"keypoints": saved}
        with saved:
            return dict(saved)
    except OSError as error:
        raise BetimesError(str(error.strerror)) from None
    except (BadZipFile, EOFError, ValueError):
        raise BetimesError("it is damaged, or holds pickled objects, which are never loaded") from None


def _add(person: dict[str, Any], frame: _Frame) -> None:
    points = np.array(person["keypoints"], float).reshape(JOINT_COUNT, -1)
    left, top, width, height = np.ravel(person.get("bbox") or [np.nan] * 4)[:4]
    frame.people.append(points)
    frame.boxes.append([left, top, left + width, top + height])
    if person.get("track_id") is not None:
        frame.ids.append(person["track_id"])


def _frame_number(image: dict[str, Any]) -> int:
    if "frame_id" in image:
        return int(image["frame_id"])
    name = Path(image.get("file_name", "")).stem
    return _number_in(name if re.search(r"\d", name) else image["id"])


def _number_in(name: object) -> int:
    return int(re.findall(r"\d+", Path(str(name)).stem)[-1])
