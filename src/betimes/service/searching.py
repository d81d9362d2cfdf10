"""The console's searches run in a process of their own, so that none holds up a camera."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import active_children, get_context, parent_process
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

from betimes.archive import ranking
from betimes.archive.index import Index
from betimes.archive.search import Scope, Search
from betimes.archive.summary import Summary
from betimes.core.errors import BetimesError
from betimes.core.files import typed_path
from betimes.pipeline.planner import Planner
from betimes.service.setup import ServiceSetup

_HITS, _MOST_INCIDENTS = 24, 500


class Question(NamedTuple):
    """A question is all that another process needs in order to search."""

    folder: Path
    settings: Path
    model: Path | None
    scope: Scope
    detect: str = ""

    @classmethod
    def of(cls, setup: ServiceSetup, scope: Scope, detect: str = "") -> "Question":
        if not setup.site.console.index:
            raise BetimesError("there is no index to search; name its folder as the console's index")
        index = typed_path(setup.settings_file.parent, setup.site.console.index)
        return cls(index, setup.settings_file, setup.model_file, scope, detect)

    def search(self) -> Search:
        return Search(
            Index(self.folder), Planner(self.settings, self.model, self.detect.split(",")), self.scope
        )


def hits(question: Question, words: str, like: int | None) -> list[dict[str, Any]]:
    search = question.search()
    found = ranking.by_words(search, words, _HITS) if like is None else ranking.like(search, like, _HITS)
    return [hit.as_dict() for hit in found]


def crop(question: Question, id: int) -> bytes | None:
    search = question.search()
    return search.index.crop(id) if ranking.hit_of(search, id) else None


def glance(question: Question) -> dict[str, Any]:
    summary = Summary(question.search())
    confirmed = [alert.as_dict() for alert in summary.run() if alert.stage == "confirmed"]
    return summary.as_dict() | {"incidents": confirmed[:_MOST_INCIDENTS]}


class Searcher:
    """The searcher answers one question at a time, and keeps the text network loaded."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._busy = threading.Lock()

    def ask(self, answer: Callable[..., Any], *arguments: object) -> Any:
        if not self._busy.acquire(timeout=2):
            raise BetimesError("another search is running; try again when it has ended")
        try:
            self._pool = self._pool or ProcessPoolExecutor(1, get_context("spawn"), _give_way)
            return self._pool.submit(answer, *arguments).result()
        except BrokenExecutor:
            self._pool = None
            raise BetimesError("the search was cut off, perhaps for lack of memory") from None
        finally:
            self._busy.release()


def _give_way() -> None:
    """Yield the cores to the cameras, and end with the service."""
    if hasattr(os, "nice"):
        os.nice(15)
    if parent := parent_process():
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: BaseProcess) -> None:
    parent.join()
    os._exit(0)


def end_searches() -> None:
    """End any search that is running, which the interpreter would otherwise wait for."""
    for child in active_children():
        child.terminate()
