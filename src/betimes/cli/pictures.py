"""These functions read the models and labelled pictures of the scene commands."""

from pathlib import Path

from betimes.cli.progress import TERMINAL
from betimes.cli.terminal import complain
from betimes.core.errors import InputError
from betimes.core.files import read_text
from betimes.datasets.labels import Clip, load_labels
from betimes.scenes.learning import Picture
from betimes.scenes.model import SceneModel
from betimes.scenes.objects import SCENE_SUFFIXES, ObjectFinder


def load_scene_model(model: Path | None) -> SceneModel:
    return SceneModel.parse(read_text(model), str(model)) if model else SceneModel.shipped()


def read_pictures(labels: Path) -> tuple[list[Clip], list[Picture], int]:
    """Return the clips that could be read, their pictures, and the exit status."""
    clips, find = load_labels(labels, SCENE_SUFFIXES), ObjectFinder()

    def picture(clip: Clip) -> Picture | None:
        try:
            return Picture(find(clip.path), frozenset(event.label for event in clip.events))
        except InputError as error:
            complain(error)
            return None

    pictures = TERMINAL.gathered("Finding objects", len(clips), map(picture, clips))
    if not any(pictures):
        raise InputError("none of the labelled pictures could be read")
    read = [clip for clip, each in zip(clips, pictures, strict=True) if each]
    return read, [each for each in pictures if each], int(len(read) < len(clips))
