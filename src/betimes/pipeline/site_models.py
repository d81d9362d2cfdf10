"""The fall models that a site has learned from its false alarms are a stack of files in its store."""

from contextlib import suppress
from pathlib import Path

from betimes.core.errors import BetimesError
from betimes.core.files import read_text, write_text
from betimes.engine.model import Model


def load_model(file: Path) -> Model:
    """Read a model's file."""
    return Model.parse(read_text(file), str(file))


class SiteModelHistory:
    """The fall models that a site has learned form a stack, whose newest is in use."""

    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / "learned"

    def newest(self) -> Path | None:
        with suppress(OSError):
            return max(self._folder.glob("fall-[0-9][0-9][0-9][0-9].json"), default=None)
        return None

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
