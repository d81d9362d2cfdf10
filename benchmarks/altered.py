"""Falls in altered copies of some footage, each judged by a model that never saw its room.

python -m benchmarks.altered LABELS WORK_FOLDER [EVERY_NTH_CLIP] [ALTERATION...]
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from betimes.core.files import safe_name, write_text
from betimes.datasets.labels import Clip, load_labels
from betimes.datasets.observed import ObservedClip, observe
from betimes.evaluation.replay import Folds, run
from betimes.evaluation.scoring import Outcome, tally
from betimes.perception.factory import Perception
from betimes.pipeline.plan import CameraPlan, RunOptions, build_plan
from betimes.pipeline.site_models import load_model
from betimes.training.trainer import Method, Trainer
from tests.support.alterations import ALTERATIONS, altered_copy

_NO_FALL_SECONDS = 15.0  # the longer clips repeat one activity


def held_out_models(clips: list[Clip], work: Path) -> dict[str, CameraPlan]:
    """They are kept in the work folder. Empty it after any change."""
    files = {clip.group: work / f"without-{safe_name(clip.group)}.json" for clip in clips}
    if not all(file.is_file() for file in files.values()):
        trainer = Trainer(list(observe(clips, Perception.find())), Method())
        for held_out in Folds.of(clips).held_out:
            write_text(files[clips[held_out[0]].group], trainer.fit(held_out).as_text())
    return {
        group: build_plan(options=RunOptions(["fall"], load_model(file))) for group, file in files.items()
    }


def seconds_of(clip: Clip) -> float:
    return float("inf") if clip.events else _NO_FALL_SECONDS


def copy_of(clip: Clip, name: str, work: Path) -> Clip:
    file = work / safe_name(name) / f"{safe_name(clip.name)}.mp4"
    if not file.is_file():
        file.parent.mkdir(parents=True, exist_ok=True)
        altered_copy(
            clip.path, file.with_name(f"part-{file.name}"), ALTERATIONS[name], seconds_of(clip)
        ).replace(file)
    return replace(clip, path=file)


def outcomes_of(clips: list[Clip], models: dict[str, CameraPlan]) -> list[Outcome]:
    return [
        run(
            ObservedClip(
                each.clip, [seen for seen in each.observations if seen.time <= seconds_of(each.clip)]
            ),
            models[each.clip.group],
        )
        for each in observe(clips, Perception.find())
    ]


def score(name: str, clips: list[Clip], models: dict[str, CameraPlan]) -> None:
    found = tally(outcomes_of(clips, models), "fall", "confirmed").as_dict()
    row = {key: found[key] for key in ("found", "events", "quiet_clips_with_alarm", "quiet_clips")}
    errors = {key: [Path(each["video"]).stem for each in found[key]] for key in ("missed", "false")}
    print(json.dumps({"alteration": name, **row, **errors}), flush=True)


if __name__ == "__main__":
    labels, folder, *rest = sys.argv[1:]
    everything = load_labels(Path(labels))
    plans, chosen = held_out_models(everything, Path(folder)), everything[:: int(rest[0]) if rest else 1]
    score("none", chosen, plans)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for alteration in rest[1:] or ALTERATIONS:
            jobs = [pool.submit(copy_of, clip, alteration, Path(folder)) for clip in chosen]
            score(alteration, [job.result() for job in jobs], plans)
