"""Several commands share these arguments and options."""

from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Annotated

import typer

from betimes.core.errors import BetimesError

Labels = Annotated[Path, typer.Argument(help="A CSV of image,label,group, or a folder of LABEL/picture.jpg.")]
LabelSets = Annotated[
    list[Path],
    typer.Argument(metavar="LABELS...", help="A CSV, a folder of LABEL/clip.mp4, or a Label Studio export."),
]
Relabel = Annotated[
    list[str] | None, typer.Option(metavar="OLD,...=NEW", help="Rename labels. May be repeated.")
]
Detect = Annotated[
    str,
    typer.Option(metavar="KIND,...", help="What to look for.", show_default="fall,assault,snatch,scatter"),
]
Config = Annotated[Path | None, typer.Option(help="A site's settings, in TOML.")]
CameraName = Annotated[str | None, typer.Option("--camera", help="Which of the settings' cameras this is.")]
Fps = Annotated[
    float | None,
    typer.Option(min=0.01, help="The frame rate of track files, numbered pictures and raw H.264."),
]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model made by `train`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line, and nothing else.")]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Run perception again instead of using cached observations.")
]
NoDetector = Annotated[bool, typer.Option("--no-detector", help="Find people without the object detector.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
SceneModelFile = Annotated[Path | None, typer.Option("--model", help="A model made by `scene-train`.")]
CrossValidate = Annotated[
    bool, typer.Option("--cross-validate", help="Refit with each group left out in turn.")
]
PerceptionOption = Annotated[
    str | None, typer.Option("--perception", metavar="pose|silhouette", show_default="pose")
]
Actors = Annotated[
    int | None, typer.Option(min=1, max=2, help="One person, or a pair.", show_default="as the clips show")
]
Preset = Annotated[
    str | None, typer.Option(metavar="default|thesis", help="`thesis` is the method as published.")
]
Implication = Annotated[
    str | None, typer.Option("--implication", "--operator", metavar="NAME", show_default="reichenbach")
]
Structure = Annotated[
    str | None, typer.Option(metavar="harsh|mean|de-baets-kerre|k7|k9", show_default="mean")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Run on the Ray cluster that has this head.")
]
StoreFolder = Annotated[Path | None, typer.Option("--store", help="The folder of the incident store.")]
FoldCount = Annotated[
    int | None, typer.Option("--folds", min=2, help="Deal the groups into this many folds.")
]
Target = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE_OR_CONFIG", help="A settings file, a camera's address, a webcam's number or a video."
    ),
]
Stored = Annotated[
    str, typer.Argument(metavar="SOURCE_OR_CONFIG", help="What `watch` was given, or a store's folder.")
]
Port = Annotated[int | None, typer.Option(min=0, max=65_535, help="The console's port.", show_default="8765")]


def require_one_source_of_model(model: Path | None, cross_validate: bool) -> None:
    """Refuse a call that both names a model and asks for one to be fitted."""
    if model and cross_validate:
        raise BetimesError("give --model or --cross-validate, not both")


_LOCAL_TIMES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"]
Since = Annotated[
    datetime | None, typer.Option(formats=_LOCAL_TIMES, metavar="DAY[THH:MM]", help="In local time.")
]
Until = Annotated[
    datetime | None,
    typer.Option(formats=_LOCAL_TIMES, metavar="DAY[THH:MM]", help="A day counts to its end."),
]
AT_THE_TERMINAL = "someone at the terminal"


def end_of(until: datetime | None) -> float | None:
    """Return the Unix time at which `--until` ends."""
    if not until:
        return None
    return (until + timedelta(days=1) if until.time() == time() else until).timestamp()


IndexFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `betimes index` made.")]
IndexedCamera = Annotated[str | None, typer.Option("--camera", help="Only this camera's recordings.")]
From = Annotated[
    datetime | None, typer.Option("--from", formats=_LOCAL_TIMES, metavar="TIME", help="In local time.")
]
To = Annotated[
    datetime | None,
    typer.Option("--to", formats=_LOCAL_TIMES, metavar="TIME", help="A day counts to its end."),
]
