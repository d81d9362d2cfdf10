"""Learn kinds of place from labelled pictures or videos."""

import typer

from betimes.cli import options
from betimes.cli.pictures import read_pictures
from betimes.cli.terminal import say, show_table
from betimes.core.files import require_replaceable_by_model, write_text
from betimes.scenes.learning import fit_scenes


def command(labels: options.Labels, output: options.Output) -> None:
    require_replaceable_by_model(output)
    clips, pictures, failed = read_pictures(labels)
    model = fit_scenes(pictures)
    write_text(output, model.as_text())
    rows = [[scene, ", ".join(sorted(s, key=lambda name: -s[name])[:6])] for scene, s in model.scenes.items()]
    show_table(["Scene", "Objects that belong most"], rows)
    say(f"Model: {output}, from {len(clips)} pictures")
    raise typer.Exit(failed)
