"""Python's arguments may be spelled as the command line's are."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from betimes.core.errors import BetimesError
from betimes.engine.model import Model
from betimes.perception.factory import Detector, Perception, PoseNetwork
from betimes.pipeline.planner import Planner

File = str | PathLike[str]
Names = str | Sequence[str]


def path_of(given: object, what: str) -> Path:
    if not isinstance(given, str | PathLike):
        raise BetimesError(f"{what} is the path of a file, not a {type(given).__name__}")
    return Path(given)


def names_in(given: Names | None) -> list[str]:
    texts = given if isinstance(given, list | tuple | set) else [given or ""]
    return [name for text in texts for name in str(text).split(",")]


def model_or_path(given: File | Model | None) -> Path | Model | None:
    return given if isinstance(given, Model) else path_of(given, "model") if given else None


def planner_of(detect: Names, model: File | Model | None, config: File | None, camera: str | None) -> Planner:
    return Planner(
        path_of(config, "config") if config else None, model_or_path(model), names_in(detect), camera
    )


def with_own(perception: Perception, detector: Detector | None, pose: PoseNetwork | None) -> Perception:
    """Return the perception with a user's own networks in place of the shipped ones."""
    if not all(callable(each) for each in (detector, pose) if each is not None):
        raise BetimesError("detector and pose are functions of a picture")
    if (detector or pose) and perception.name != "pose":
        raise BetimesError("this model works on silhouettes, and so uses no detector or pose network")
    if detector and "vehicle" in perception.needs:
        raise BetimesError("following vehicles needs the shipped detector, since yours finds only people")
    return replace(perception, own_detector=detector, own_pose=pose)
