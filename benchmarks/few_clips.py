"""How taught actions fare with few clips: python -m benchmarks.few_clips DATA"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path

from betimes.datasets.labels import labels_of, load_labels
from betimes.datasets.observed import ObservedClip, observe
from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.replay import Folds, cross_validate, run
from betimes.evaluation.scoring import tally
from betimes.features.cue_sets import CUE_SETS
from betimes.pipeline.plan import RunOptions, build_plan
from betimes.training.series import RecordedCues
from betimes.training.trainer import Method, Trainer


def trainer_of(labels: Path, method: Method) -> Trainer:
    observed = observe(clips := load_labels(labels), method.perception_for(clips))
    return Trainer([each for each in observed if isinstance(each, ObservedClip)], method)


def from_a_third(trainer: Trainer) -> dict:
    """Each third of the groups trains in turn, and the other two are scored."""
    clips = [observed.clip for observed in trainer.clips]
    others = [
        [at for at in range(len(clips)) if at not in third] for third in Folds.of(clips, most=3).held_out
    ]
    return naming_summary(list(cross_validate(trainer, Folds(others, by_group=True))), labels_of(clips))


def on_the_untaught(trainer: Trainer) -> dict:
    clips = [observed.clip for observed in trainer.clips]
    of_label = [
        [at for at, clip in enumerate(clips) if label in labels_of([clip])] for label in labels_of(clips)
    ]
    return naming_summary(list(cross_validate(trainer, Folds(of_label, by_group=False))), [])


def from_five_and_five(data: Path, splits: int = 2) -> Counter[str]:
    """Five sequences give a clip of one action and a clip of another each. The other five are scored."""
    pairs, counts = trainer_of(data / "interactions", Method()), Counter[str]()
    homes = list(observe(load_labels(data / "home-life"), Method().perception_for([pairs.clips[0].clip])))
    home_cues = [
        {name: RecordedCues(each.observations, CUE_SETS[name]) for name in ("pair", "skeleton")}
        for each in homes
    ]
    labels, groups = (
        labels_of(each.clip for each in pairs.clips),
        sorted({each.clip.group for each in pairs.clips}),
    )
    for (at, label), split in product(enumerate(labels), range(splits)):
        other_in = dict(zip(groups[(at + split) % 2 :: 2], labels[:at] + labels[at + 1 :], strict=True))
        taught = [each for each in pairs.clips if each.clip.group in other_in]
        taught = [each for each in taught if each.clip.events[0].label in (label, other_in[each.clip.group])]
        plan = build_plan(options=RunOptions([label], Trainer(taught, Method(only=[label])).fit()))
        unseen = [
            run(each, plan, cues)
            for each, cues in zip(pairs.clips, pairs.cues, strict=True)
            if each.clip.group not in other_in
        ]
        figures = tally(unseen, label, "confirmed").as_dict()
        counts.update(
            {key: figures[key] for key in ("events", "found", "quiet_clips", "quiet_clips_with_alarm")}
        )
        at_home = tally(
            [run(each, plan, cues) for each, cues in zip(homes, home_cues, strict=True)], label, "confirmed"
        )
        counts.update(home_clips=len(homes), home_clips_with_alarm=at_home.quiet_clips_with_alarm)
    return counts


def main(data: str) -> None:
    print("From five and five:", dict(from_five_and_five(Path(data))))
    trainer = trainer_of(Path(data) / "weizmann", Method("silhouette"))
    print(
        "From a third of the people: {first_alert_right} of {clips} first alerts right".format(
            **from_a_third(trainer)
        )
    )
    print(
        "Never taught: {untaught_unconfirmed} of {untaught_clips} unconfirmed".format(
            **on_the_untaught(trainer)
        )
    )


if __name__ == "__main__":
    main(sys.argv[1])
