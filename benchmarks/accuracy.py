"""Measure the published accuracy, and fail if any figure is worse than the committed one.

python -m benchmarks.accuracy DATA WORK [--update] [PART...]

The parts are falls, quiet, altered, assault and tracking. `--update` writes the figures to accuracy.json.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

from scipy.stats import chi2

from benchmarks import altered, tracking
from betimes.core.files import safe_name, write_text
from betimes.datasets.labels import Clip, load_all, load_labels
from betimes.datasets.observed import ObservedClip, observe
from betimes.evaluation.replay import Folds, cross_validate, run, run_held_out
from betimes.evaluation.scoring import Outcome, tally
from betimes.perception.factory import Perception
from betimes.pipeline.plan import RunOptions, build_plan
from betimes.training.trainer import Method, Trainer
from betimes.video.finding import find_videos

COMMITTED = Path(__file__).with_suffix(".json")
FALL_SETS = ("falls", "falls-homes", "falls-two-people")
ALTERED = ("grey, dim, noisy", "compressed", "5 fps", "lower third hidden")
# A figure whose name ends in one of these should be high, and may slip by so much on another processor.
_HIGH = {"found": 1, "MOTA": 0.01, "IDF1": 0.02}
_LOW = {"alarms": 1, "delay": 0.2, "NTtoD": 0.03, "looks a minute": 0.4}

Figures = Iterator[tuple[str, float]]


def _observed(*folders: Path, renamed: Sequence[str] = ()) -> list[ObservedClip]:
    clips = [
        clip
        for folder in folders
        for clip in (
            load_all([folder], renamed)
            if (folder / "labels.csv").is_file()
            else [Clip(name, Path(name)) for name in find_videos(str(folder))]
        )
    ]
    return list(observe(clips, Perception.find()))


def _counts(name: str, outcomes: Sequence[Outcome], kind: str = "fall") -> Figures:
    counts = tally(outcomes, kind, "confirmed").as_dict()
    print(
        name, {key: [each["video"] for each in counts[key]] for key in ("missed", "false")}, file=sys.stderr
    )
    if counts["events"]:
        yield f"{name}: of {counts['events']}, found", counts["found"]
        yield f"{name}: found at a clip's end only", counts["found_at_end"]
    if counts["quiet_clips"]:
        yield f"{name}: of {counts['quiet_clips']} other clips, with alarms", counts["quiet_clips_with_alarm"]


@cache
def _cross_validated(data: Path, work: Path) -> list[Outcome]:
    """The models are kept for the altered copies."""
    trainer, outcomes = Trainer(_observed(*(data / name for name in FALL_SETS)), Method()), []
    for held_out in Folds.of([each.clip for each in trainer.clips]).held_out:
        model = trainer.fit(held_out)
        write_text(work / f"without-{safe_name(trainer.clips[held_out[0]].clip.group)}.json", model.as_text())
        outcomes += run_held_out(trainer, held_out, model)
    return outcomes


def falls(data: Path, work: Path) -> Figures:
    outcomes = _cross_validated(data, work)
    yield from _counts("each room left out", outcomes)
    for room in sorted({outcome.clip.group for outcome in outcomes}):
        yield from _counts(room, [outcome for outcome in outcomes if outcome.clip.group == room])
    early, confirmed = (tally(outcomes, "fall", stage).as_dict() for stage in ("early", "confirmed"))
    yield "each room left out: early, median NTtoD", early["median_nttod"]
    yield "each room left out: early, other clips with alarms", early["quiet_clips_with_alarm"]
    yield "each room left out: confirmed, median delay", confirmed["median_delay"]


def quiet(data: Path, work: Path) -> Figures:
    """These sets never trained the shipped fall model."""
    plan, no_fall = build_plan(), [each for each in _cross_validated(data, work) if not each.clip.events]
    for name in ("falls-ceiling", "home-life", "street", "crowd", "interactions"):
        clips = _observed(data / name)
        outcomes = [run(each, plan) for each in clips]
        no_fall += [each for each in outcomes if all(event.label != "fall" for event in each.clip.events)]
        yield from _counts(name, outcomes)
        if name in ("home-life", "street"):
            alerts = [alert for each in outcomes for alert in each.alerts if alert.stage == "confirmed"]
            yield f"{name}: of any default kind, alarms", len(alerts)
        if name == "home-life":
            looks = sum(len(seen.looks) for each in clips for seen in each.observations)
            yield f"{name}: looks a minute", round(60 * looks / sum(each.seconds for each in clips), 2)
        if name == "crowd":
            yield from _counts("scatter", outcomes, "scatter")
    counts = tally(no_fall, "fall", "confirmed")
    yield "all footage with no fall: hours", round(hours := counts.seconds / 3600, 2)
    yield "all footage with no fall: alarms", (alarms := len(counts.false_alarms))
    yield (
        "all footage with no fall: an hour, at most (95%)",
        round(chi2.ppf(0.95, 2 * alarms + 2) / 2 / hours, 1),
    )


def altered_copies(data: Path, work: Path) -> Figures:
    clips = load_labels(data / "falls")
    plans = altered.held_out_models(clips, work)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name in ALTERED:
            copies = [
                job.result()
                for job in [pool.submit(altered.copy_of, clip, name, work) for clip in clips[::4]]
            ]
            yield from _counts(name, altered.outcomes_of(copies, plans))


def assault(data: Path, work: Path) -> Figures:
    for name, renamed in (("interactions", ["kick,punch,push=assault"]), ("fights", [])):
        clips = _observed(data / name, renamed=renamed)
        trainer = Trainer(clips, Method(only=["assault"]))
        outcomes = list(cross_validate(trainer, Folds.of([each.clip for each in clips])))
        yield from _counts(f"assault, {name}, each group left out", outcomes, "assault")
    plan = build_plan(options=RunOptions(["assault"]))
    yield from _counts("assault, fights, shipped model", [run(each, plan) for each in clips], "assault")


def tracks(data: Path, work: Path) -> Figures:
    both = tracking.observe_both(data / "street/pets09.mp4", data / "street/pets09-gt.txt")
    scores = tracking.mot_scores(*both)
    yield from (("tracking: MOTA", round(scores["mota"], 3)), ("tracking: IDF1", round(scores["idf1"], 3)))
    true, found, extra = map(
        sum, zip(*(tracking.crossings(*both, line) for line in tracking.LINES), strict=True)
    )
    yield from ((f"trespass: of {true}, found", found), ("trespass: extra alarms", extra))


PARTS = {"falls": falls, "quiet": quiet, "altered": altered_copies, "assault": assault, "tracking": tracks}


def is_worse(name: str, now: float, committed: float) -> bool:
    too_low = any(name.endswith(end) and now < committed - slack for end, slack in _HIGH.items())
    return too_low or any(name.endswith(end) and now > committed + slack for end, slack in _LOW.items())


if __name__ == "__main__":
    data, work, *parts = [word for word in sys.argv[1:] if word != "--update"]
    figures, worse = json.loads(COMMITTED.read_text()) if COMMITTED.is_file() else {}, []
    for part in parts or PARTS:
        for name, value in PARTS[part](Path(data), Path(work)):
            print(f"{name}: {value} (committed: {figures.get(name)})", flush=True)
            if name not in figures or is_worse(name, value, figures[name]):
                worse.append(name)
            figures[name] = value
    if "--update" in sys.argv:
        write_text(COMMITTED, json.dumps(figures, indent=1) + "\n")
    elif worse:
        raise SystemExit(f"worse than committed, or not there: {'; '.join(worse)}")
