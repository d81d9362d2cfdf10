"""Name the kind of place, and print starter settings."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.pictures import load_scene_model
from betimes.cli.terminal import say, say_json
from betimes.scenes.objects import ObjectFinder
from betimes.scenes.starter import starter_settings


def command(
    path: Annotated[Path, typer.Argument(help="A video, a picture, or a LabelMe XML file.")],
    model: options.SceneModelFile = None,
    as_json: options.Json = False,
) -> None:
    scene_model, contents = load_scene_model(model), ObjectFinder()(path)
    found = scene_model.classify(contents)
    scenes = [each.scene for each in found if each.holds]
    settings = starter_settings(path, scenes)
    if as_json:
        memberships = {each.scene: round(each.membership, 3) for each in found}
        objects = {name: round(degree, 3) for name, degree in contents.items()}
        say_json({"scenes": scenes, "memberships": memberships, "objects": objects, "settings": settings})
        return
    # Comments, so that the whole output can be saved as a settings file.
    say(
        f"# This looks like: {', '.join(scenes)}."
        if scenes
        else "# Nothing seen says what kind of place this is."
    )
    for each in found[:4]:
        if each.membership > 0:
            say(f"#   {each.scene} {each.membership:.2f}: {each.why}")
    say("# Starter settings:")
    for line in settings.split("\n"):
        say(line)
