"""`RuleLearner` induces a rule for one label, and writes it as a site's settings would hold it."""

from collections.abc import Collection, Sequence
from typing import Self

import tomlkit

from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.core.errors import BetimesError
from betimes.core.progress import QUIET, Progress
from betimes.core.types import PEOPLE
from betimes.datasets.labels import Clip, labels_of
from betimes.datasets.observed import ObservedClip, observe_readable
from betimes.perception.factory import Perception
from betimes.perception.io.track_files import is_track_file
from betimes.training.rules.grammar import Grammar, Parser, label_bits, shortest_grammar
from betimes.training.rules.symbols import ROLES, Corpus, strings_of
from betimes.training.rules.weighting import Weighted, weighed
from betimes.training.trainer import require_something_to_learn


class RuleLearner:
    """The learner measures the conditions once, however many folds are fitted."""

    def __init__(
        self, clips: Sequence[ObservedClip], label: str, actors: int | None = None, progress: Progress = QUIET
    ) -> None:
        """Without `actors`, it tries one person and a pair, and keeps the shorter description."""
        self.clips, self._label = clips, label
        self._strings = {
            count: progress.gathered(
                "Measuring", len(clips), (strings_of(clip, label, count) for clip in clips)
            )
            for count in ROLES
            if actors in (None, count)
        }

    @classmethod
    def watching(
        cls,
        clips: Sequence[Clip],
        label: str,
        actors: int | None,
        progress: Progress,
        fresh: bool = False,
        rate: float | None = None,
    ) -> Self:
        """Observe some labelled clips. The label may be left out if they have only one."""
        require_something_to_learn(clips)
        labels, label = labels_of(clips), plain_name(label)
        if not label and labels[1:]:
            raise BetimesError(f"a rule is for one label; choose it with --detect: {', '.join(labels)}")
        if label and label not in labels:
            raise BetimesError(unknown("label", label, labels))
        if actors not in (None, *ROLES):
            raise BetimesError(f"actors is 1 or 2, not {actors!r}")
        has_video = not all(is_track_file(clip.path) for clip in clips)
        perception = Perception.find(needs=PEOPLE) if has_video else Perception("pose")
        return cls(
            observe_readable(clips, perception, progress, fresh, rate), label or labels[0], actors, progress
        )

    def text(self, leave_out: Collection[int] = ()) -> str:
        """Return the rule in TOML."""
        parsers = [
            Parser(Corpus(actors, [each for at, each in enumerate(strings) if at not in leave_out]))
            for actors, strings in self._strings.items()
        ]
        (bits, grammar), parser = min(
            ((shortest_grammar(each), each) for each in parsers), key=lambda each: each[0][0]
        )
        is_event = parser.corpus.is_event
        if bits >= label_bits(is_event * 0, is_event):
            raise BetimesError(
                f"no rule about how people move tells {self._label} from the rest of this footage; "
                "add more of both, or teach it as an action with `betimes train`"
            )
        return _toml(self._label, parser.corpus, grammar, weighed(parser, grammar))


def _toml(label: str, corpus: Corpus, grammar: Grammar, fitted: Weighted) -> str:
    events, steps, rule = int(corpus.is_event.sum()), tomlkit.aot(), tomlkit.table()
    others = len(corpus.is_event) - events
    for step, weight, is_required, seen in zip(
        grammar, fitted.weights, fitted.required, fitted.seen, strict=True
    ):
        table = tomlkit.table().add(tomlkit.comment(f"This held in {seen:.0%} of the examples."))
        table["when"] = " and ".join(corpus.literals[at] for at in sorted(step.literals))
        weight = max(round(float(weight), 2), 0.01) if len(grammar) > 1 else 0
        options = {"for": step.seconds, "weight": weight, "required": is_required}
        table.update({key: value for key, value in options.items() if value})
        steps.append(table)
    rule.add(tomlkit.comment(f"It matches {fitted.found} of the {events} examples that it was learned from,"))
    rule.add(tomlkit.comment(f"and {fitted.false} of {others} other stretches of their footage."))
    rule.update(
        name=label, roles=list(ROLES[corpus.actors]), early_at=fitted.threshold, confirm_at=fitted.threshold
    )
    rules = tomlkit.aot()
    rules.append(rule.add("steps", steps))
    return tomlkit.dumps({"rules": rules})
