"""The fall models that a site has learned from its false alarms: a stack of files in its store."""

from pathlib import Path

from betimes.behaviours.model import Model
from betimes.errors import BetimesError
from betimes.files import write_text
from betimes.library import load_model


class Lessons:
    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / "learned"

    def newest(self) -> Path | None:
        return max(self._folder.glob("fall-[0-9][0-9][0-9][0-9].json"), default=None)

    def model(self) -> Model | None:
        return load_model(file) if (file := self.newest()) else None

    def add(self, model: Model) -> Path:
        """An undone one keeps its number, so that a running service sees every change."""
        file = self._folder / f"fall-{len(list(self._folder.glob('fall-*'))) + 1:04}.json"
        write_text(file, model.as_text())
        return file

    def undo(self) -> Path:
        if not (file := self.newest()):
            raise BetimesError("nothing has been learned here, so there is nothing to undo")
        return file.replace(file.with_suffix(".undone"))
