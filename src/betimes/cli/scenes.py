"""`betimes scene`, `betimes scene-train` and `betimes scene-evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from betimes.cli.clips import gathered
from betimes.cli.scores import describe_folds
from betimes.cli.terminal import complain, say, say_json, show_table
from betimes.core.errors import InputError
from betimes.core.files import read_text, require_replaceable_by_model, write_text
from betimes.datasets.labels import Clip, load_labels
from betimes.evaluation.replay import Folds
from betimes.scenes.learning import Picture, alpha_score, fit_scenes, scenes_of
from betimes.scenes.model import SceneModel
from betimes.scenes.objects import SCENE_SUFFIXES, ObjectFinder
from betimes.scenes.starter import starter_settings


def run_scene(path: Path, model: Path | None, as_json: bool) -> int:
    scene_model, contents = _load(model), ObjectFinder()(path)
    found = scene_model.classify(contents.degrees)
    scenes = [each.scene for each in found if each.holds]
    settings = starter_settings(path, scenes, contents)
    if as_json:
        memberships = {each.scene: round(each.membership, 3) for each in found}
        objects = {name: round(degree, 3) for name, degree in contents.degrees.items()}
        say_json({"scenes": scenes, "memberships": memberships, "objects": objects, "settings": settings})
        return 0
    # Comments, so that the whole output can be saved as a settings file.
    say(
        f"# This looks like: {', '.join(scenes)}."
        if scenes
        else "# Nothing seen says what kind of place this is."
    )
    for each in found[:4]:
        if each.membership > 0:
            say(f"#   {each.scene} {each.membership:.2f}: {each.why}")
    say("# Starter settings. Look at any zones with `betimes check` before relying on them.")
    for line in settings.split("\n"):
        say(line)
    return 0


def run_scene_train(labels: Path, output: Path) -> int:
    require_replaceable_by_model(output)
    clips, pictures, failed = _read(labels)
    model = fit_scenes(pictures)
    write_text(output, model.as_text())
    rows = [[scene, ", ".join(sorted(s, key=lambda name: -s[name])[:6])] for scene, s in model.scenes.items()]
    show_table(["Scene", "Objects that belong most"], rows)
    say(f"Model: {output}, from {len(clips)} pictures")
    return failed


def run_scene_evaluate(
    labels: Path, model: Path | None, refit: bool, costs: Sequence[float], as_json: bool
) -> int:
    clips, pictures, failed = _read(labels)
    said: dict[int, set[str]] = {}
    if refit:
        folds = Folds.of(clips)
        for held_out in folds.held_out:
            fitted = fit_scenes([picture for at, picture in enumerate(pictures) if at not in held_out])
            said |= {at: scenes_of(fitted, pictures[at]) for at in held_out}
        method = describe_folds(folds)
    else:
        given = _load(model)
        said, method = {at: scenes_of(given, picture) for at, picture in enumerate(pictures)}, "not refitted"
    score = fmean(alpha_score(picture.scenes, said[at], *costs) for at, picture in enumerate(pictures))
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
        say("Alpha-evaluation (alpha {:g}, beta {:g}, gamma {:g}): {:.3f}".format(*costs, score))
        if wrong:
            show_table(
                ["Picture", "Is", "Said"],
                ([w["picture"], ", ".join(w["truth"]), ", ".join(w["said"])] for w in wrong),
            )
    return failed


def _load(model: Path | None) -> SceneModel:
    return SceneModel.parse(read_text(model), str(model)) if model else SceneModel.shipped()


def _read(labels: Path) -> tuple[list[Clip], list[Picture], int]:
    """The clips that could be read, their pictures, and the exit status."""
    clips, find = load_labels(labels, SCENE_SUFFIXES), ObjectFinder()

    def picture(clip: Clip) -> Picture | None:
        try:
            return Picture(find(clip.path).degrees, frozenset(event.label for event in clip.events))
        except InputError as error:
            complain(error)
            return None

    pictures = gathered("Finding objects", len(clips), map(picture, clips))
    if not any(pictures):
        raise InputError("none of the labelled pictures could be read")
    read = [clip for clip, each in zip(clips, pictures, strict=True) if each]
    return read, [each for each in pictures if each], int(len(read) < len(clips))
