"""Measure timelines, the index and searches: python -m benchmarks.archive DATA WORK [PART...]

The parts are segments, cost, words and day. The last two search the indexes that cost has made.
"""

import csv
import json
import resource
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from fnmatch import fnmatch
from pathlib import Path

import betimes
from betimes.archive import ranking
from betimes.archive.index import Entry, Index, Sighting, vectors_of
from betimes.archive.indexing import index_piece, pieces_of
from betimes.archive.search import Scope, Search
from betimes.datasets.labels import load_labels
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording, runs_in
from betimes.video.finding import find_videos
from tests.support.recordings import START, cut_up

SETS = ("home-life", "street", "interactions")


def story(folder: Path, kinds: str) -> list[tuple[str, str, float]]:
    return [
        (each.kind, each.outcome, round(each.utc - START.timestamp(), 2))
        for each in betimes.scan(folder, kinds)
    ]


def segments(data: Path, work: Path) -> dict[str, object]:
    """Each video is encoded without loss twice: whole, and in segments of 10 s."""
    falls = [clip.path for clip in load_labels(data / "falls") if clip.events and clip.events[0].span[1] > 9][
        :10
    ]
    cases = {data / "street/left-bag.mp4": "left-object", data / "street/one-by-one.mp4": "loitering"}
    same = alerts = 0
    for video, kinds in (cases | dict.fromkeys(falls, "fall")).items():
        for seconds in (10, 9999):
            shutil.rmtree(work / str(seconds), ignore_errors=True)
            cut_up(video, work / str(seconds), seconds)
        whole = story(work / "9999", kinds)
        same, alerts = same + (story(work / "10", kinds) == whole), alerts + len(whole)
    return {"videos": len(cases) + len(falls), "with_the_same_alerts": same, "alerts": alerts}


def timed(work: Callable[[], list]) -> tuple[list, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def cost_of(folder: Path, index: Index) -> dict[str, object]:
    planner, names, before = Planner(), find_videos(str(folder.resolve())), size_of(index.folder)
    perception, runs = planner.perception_for(names), runs_in(names, planner, Recording())
    runs = [
        replace(run, segments=tuple(replace(s, camera=folder.name) for s in run.segments)) for run in runs
    ]
    pieces = [p for run in runs for p in pieces_of(run, planner.plan(run.name), perception, index, {}, None)]
    scanned, scanning = timed(lambda: list(betimes.scan(folder.resolve())))
    _, indexing = timed(lambda: [index.add(*each) for piece in pieces for each in index_piece(piece)])
    found, searching = timed(lambda: list(Search(index, planner, Scope(folder.name)).alerts()))
    return {
        "same_alerts": [(a.id, a.stage, a.time) for a in scanned] == [(a.id, a.stage, a.time) for a in found],
        "index_to_scan": round(indexing / scanning, 2),
        "search_to_scan": round(searching / scanning, 3),
        "megabytes_an_hour": round(
            (size_of(index.folder) - before) / 1e6 * 3600 / sum(r.duration for r in runs)
        ),
    }


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def cost(data: Path, work: Path) -> dict[str, object]:
    shutil.rmtree(work / "index", ignore_errors=True)
    index = Index(work / "index", creates=True)
    list(betimes.scan(data / "falls/le2i/coffee-02.mp4"))  # start-up
    return {name: cost_of(data / name, index) for name in SETS}


def words(data: Path, work: Path) -> dict[str, object]:
    search, missed = Search(Index(work / "index"), Planner(), Scope()), []
    queries = list(csv.DictReader((Path(__file__).parent / "labels/queries.csv").read_text().splitlines()))
    for query in queries:
        start, end = float(query["start"] or 0), float(query["end"] or "inf")
        hits = [hit for hit in ranking.by_words(search, query["words"], 5) if start <= hit.time <= end]
        if not any(fnmatch(Path(hit.source).name, right) for hit in hits for right in query["right"].split()):
            missed.append(query["words"])
    return {"queries": len(queries), "right_in_top_five": len(queries) - len(missed), "missed": missed}


def repeated(source: Index, folder: Path, hours: float) -> Index:
    """Return a synthetic index, of the same sightings over and over."""
    shutil.rmtree(folder, ignore_errors=True)
    index, entries = Index(folder, creates=True), list(source.entries().values())
    rows = source.connection.execute("SELECT time, subject, vector FROM sightings").fetchall()
    box, lap = vectors_of([bytes(8)])[0], sum(entry.segment.duration for entry in entries)
    sightings = [
        Sighting(at * lap / len(rows), subject, box, vectors_of([blob])[0], b"")
        for at, (_, subject, blob) in enumerate(rows)
    ]
    for number in range(round(timedelta(hours=hours).total_seconds() / lap)):
        segment = replace(entries[0].segment, name=str(number), start=1e9 + number * lap, duration=lap)
        index.add(Entry(segment, "", frozenset(), "pose", "", "{}"), sightings)
    return index


def day(data: Path, work: Path) -> dict[str, object]:
    figures = {}
    for hours in (24, 240):
        search = Search(repeated(Index(work / "index"), work / "repeated", hours), Planner(), Scope())
        ranking.by_words(search, "to warm it up", 10)
        began = time.monotonic()
        ranking.by_words(search, "a person with a red backpack", 10)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        figures[f"{hours} hours"] = {
            "seconds": round(time.monotonic() - began, 2),
            "peak_megabytes": round(peak),
        }
    return figures


if __name__ == "__main__":
    parts = {each.__name__: each for each in (segments, cost, words, day)}
    for part in sys.argv[3:] or parts:
        print(json.dumps({part: parts[part](Path(sys.argv[1]), Path(sys.argv[2]))}), flush=True)
