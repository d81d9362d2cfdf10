"""How taught actions fare with three people's clips, and on an action that was never taught."""

import sys
from pathlib import Path

from betimes.datasets.labels import labels_of, load_labels
from betimes.datasets.observed import ObservedClip, observe
from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.replay import Folds, cross_validate
from betimes.perception.factory import Perception
from betimes.training.trainer import Method, Trainer


def trainer_of(labels: Path, method: Method) -> Trainer:
    observed = observe(load_labels(labels), Perception.find(method.perception))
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


def main(labels: str) -> None:
    trainer = trainer_of(Path(labels), Method("silhouette"))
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
