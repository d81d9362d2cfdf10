"""This finds the objects in a picture, a video or a LabelMe annotation."""

from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np

from betimes.core import boxes
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Floats, Image
from betimes.perception.models import weights
from betimes.video.finding import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from betimes.video.pictures import read_picture
from betimes.video.reader import open_video

if TYPE_CHECKING:
    from betimes.perception.models.yolox import ObjectDetector

SCENE_SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES | {".xml"}
_LOOKS, _LONGEST_SECONDS = 12, 60.0
_SURE_SCORE, _USUALLY = 0.5, 0.6
# LabelMe's names are free text.
_QUALIFIERS = frozenset(
    ("crop cropped frontal occluded part rear side sitting standing walking whole").split()
)
_SYNONYMS = {
    "sofa": "couch",
    "television": "tv",
    "screen": "tv",
    "fridge": "refrigerator",
    "plant": "potted plant",
}


class ObjectFinder:
    """The finder loads the detector only when a picture needs it."""

    def __call__(self, path: Path) -> dict[str, float]:
        """Return a row of R: the degree of the surest of each kind of object."""
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        if path.suffix.lower() == ".xml":
            return _read_labelme(path)
        picture = read_picture(path)
        return self._detect(_some_frames(path) if picture is None else [picture])

    @cached_property
    def _detector(self) -> "ObjectDetector":
        from betimes.perception.models.yolox import ObjectDetector  # annotations alone need no network

        try:
            return ObjectDetector(weights.locate(weights.OBJECT_DETECTOR))
        except weights.WeightsUnavailable as error:
            raise BetimesError(f"finding objects needs the detector; {error}") from None

    def _detect(self, frames: list[Image]) -> dict[str, float]:
        """Furniture is there in most frames, so what the detector sees only once counts for little."""
        detections: dict[str, list[list[tuple[float, Floats]]]] = defaultdict(list)
        for image in frames:
            for name, found in self._detector.objects(image):
                xyxy = found.xyxy / np.tile(image.shape[1::-1], 2)
                same = next((seen for seen in detections[name] if boxes.iou(seen[0][1], xyxy) > 0.4), None)
                if same is None:
                    detections[name].append(same := [])
                same.append((min(found.score / _SURE_SCORE, 1.0), xyxy))
        enough = max(_USUALLY * len(frames), 1)
        return {
            name: min(max(sum(degree for degree, _ in seen) for seen in of_kind) / enough, 1.0)
            for name, of_kind in detections.items()
        }


def _some_frames(path: Path) -> list[Image]:
    with open_video(path) as video:
        frames = max(round(min(video.duration or _LONGEST_SECONDS, _LONGEST_SECONDS) * video.rate), 1)
        return [frame.image for frame in islice(video, 0, frames, -(-frames // _LOOKS))]


def _read_labelme(path: Path) -> dict[str, float]:
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotation":
            raise ValueError("its root is not <annotation>")
        objects = {}
        for element in root.findall("object"):
            words = (element.findtext("name") or "").lower().replace("_", " ").split()
            name = " ".join([word for word in words if word not in _QUALIFIERS] or words)
            if name and (element.findtext("deleted") or "").strip() != "1":
                objects[_SYNONYMS.get(name, name)] = 1.0
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path}: not a LabelMe annotation: {error}") from None
    return objects
