"""Cross-validate this method beside the published ones."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.progress import TERMINAL
from betimes.cli.terminal import notice, say, say_json, show_table
from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.core.errors import BetimesError
from betimes.datasets.labels import Clip, load_all
from betimes.evaluation.replay import Folds
from betimes.kinds.shipped import UNUSUAL
from betimes.perception.io.track_files import is_track_file
from betimes.report.comparison import LEGEND, left_out, table_of, write_comparison
from betimes.training.trainer import Method, Trainer


def command(
    labels: options.LabelSets,
    perception: options.PerceptionOption = None,
    actors: options.Actors = None,
    relabel: options.Relabel = None,
    methods: Annotated[str, typer.Option(metavar="NAME,...", help="Only these.", show_default="all")] = "",
    folds: options.FoldCount = None,
    as_json: options.Json = False,
    out: Annotated[Path, typer.Option(help="A folder for the page with the curves.")] = Path(
        "betimes-compare"
    ),
    fresh: options.Fresh = False,
) -> None:
    clips, method = load_all(labels, relabel or ()), Method.chosen(perception, actors=actors)
    raise typer.Exit(_compare(clips, method, methods.split(","), folds, as_json, out, fresh))


def _compare(
    clips: Sequence[Clip],
    method: Method,
    asked: Sequence[str],
    most_folds: int | None,
    as_json: bool,
    out: Path,
    fresh: bool,
) -> int:
    if not all(map(find_spec, ("sklearn", "hmmlearn", "dtaidistance"))):
        raise BetimesError("comparing needs the other methods' libraries: pip install 'betimes[baselines]'")
    from betimes.evaluation.compare import METHODS, compare

    wanted, labels = set(filter(None, map(plain_name, asked))), method.labels_in(clips)
    for name in wanted.difference(METHODS):
        raise BetimesError(unknown("method", name, METHODS))
    if UNUSUAL in labels or any(is_track_file(clip.path) for clip in clips):
        raise BetimesError(
            f"the published methods learn named actions from videos: not {UNUSUAL!r}, nor track files"
        )
    out.mkdir(parents=True, exist_ok=True)  # before the long wait
    names = [name for name in METHODS if name in wanted or not wanted]
    perception = method.perception_for(clips)
    trainer = Trainer.watching(clips, method, TERMINAL, fresh)
    folds = Folds.of_trainer(trainer, most_folds)
    rows = TERMINAL.gathered("Comparing", len(names), compare(trainer, folds, perception, labels, names))
    headline = f"{len(trainer.clips)} clips; {folds.words}."
    if as_json:
        for row in rows:
            say_json(row)
    else:
        say(headline)
        show_table(*table_of(rows))
        say(f"{LEGEND} {left_out(rows)}".strip())
    (notice if as_json else say)(f"Curves: {write_comparison(out, rows, headline)}")
    return int(len(trainer.clips) < len(clips))
