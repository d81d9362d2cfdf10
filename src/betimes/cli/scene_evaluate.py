"""Score a scene model by alpha-evaluation."""

from statistics import fmean
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.pictures import load_scene_model, read_pictures
from betimes.cli.terminal import say, say_json, show_table
from betimes.evaluation.replay import Folds
from betimes.scenes.learning import alpha_score, fit_scenes, scenes_of


def command(
    labels: options.Labels,
    model: options.SceneModelFile = None,
    cross_validate: options.CrossValidate = False,
    alpha: Annotated[float, typer.Option(min=0, help="How severely a partly right answer is scored.")] = 1.0,
    beta: Annotated[float, typer.Option(min=0, max=1, help="The cost of a missed scene.")] = 1.0,
    gamma: Annotated[float, typer.Option(min=0, max=1, help="The cost of a false one.")] = 1.0,
    as_json: options.Json = False,
) -> None:
    options.require_one_source_of_model(model, cross_validate)
    clips, pictures, failed = read_pictures(labels)
    said: dict[int, set[str]] = {}
    if cross_validate:
        folds = Folds.of(clips)
        for held_out in folds.held_out:
            fitted = fit_scenes([picture for at, picture in enumerate(pictures) if at not in held_out])
            said |= {at: scenes_of(fitted, pictures[at]) for at in held_out}
        method = folds.words
    else:
        given = load_scene_model(model)
        said, method = {at: scenes_of(given, picture) for at, picture in enumerate(pictures)}, "not refitted"
    score = fmean(
        alpha_score(picture.scenes, said[at], alpha, beta, gamma) for at, picture in enumerate(pictures)
    )
    wrong = [
        {"picture": clips[at].name, "truth": sorted(picture.scenes), "said": sorted(said[at])}
        for at, picture in enumerate(pictures)
        if said[at] != picture.scenes
    ]
    if as_json:
        say_json(
            {"pictures": len(pictures), "method": method, "alpha_score": round(score, 4), "wrong": wrong}
        )
    else:
        say(f"{len(pictures)} pictures; {method}.")
        say(f"Alpha-evaluation (alpha {alpha:g}, beta {beta:g}, gamma {gamma:g}): {score:.3f}")
        if wrong:
            show_table(
                ["Picture", "Is", "Said"],
                ([w["picture"], ", ".join(w["truth"]), ", ".join(w["said"])] for w in wrong),
            )
    raise typer.Exit(failed)
