"""Find the networks' weights: the user's folder, the cache, the makers' address, Google's wheel."""

import logging
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import pooch

from betimes.core.errors import BetimesError

log = logging.getLogger(__name__)

_WHEEL = "mediapipe==0.10.21"
_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Weights:
    """This names one file of weights, its source and its hash."""

    name: str
    url: str
    sha256: str
    in_wheel: str | None = None


POSE_LANDMARKS = Weights(
    "pose_landmark_full.tflite",
    "https://storage.googleapis.com/mediapipe-assets/pose_landmark_full.tflite",
    "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    "mediapipe/modules/pose_landmark/pose_landmark_full.tflite",
)
POSE_DETECTOR = Weights(
    "pose_detection.tflite",
    "https://storage.googleapis.com/mediapipe-assets/pose_detection.tflite",
    "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    "mediapipe/modules/pose_detection/pose_detection.tflite",
)
OBJECT_DETECTOR = Weights(
    "yolox_nano.onnx",
    "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx",
    "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
)


class WeightsUnavailable(BetimesError):
    """Some weights are neither here nor to be had."""


def cache_folder() -> Path:
    return Path(os.environ.get("BETIMES_CACHE") or platformdirs.user_cache_path("betimes"))


def own_file(name: str) -> Path | None:
    """Return a file from the folder that BETIMES_MODELS names, if it is there."""
    folder = os.environ.get("BETIMES_MODELS")
    return own if folder and (own := Path(folder).expanduser() / name).is_file() else None


def may_download() -> bool:
    return os.environ.get("BETIMES_NO_HUB", "") in ("", "0")


def locate(weights: Weights) -> Path:
    """Return a local file with these weights. Only one in the user's own folder may have another hash."""
    if own := own_file(weights.name):
        return own
    cached = cache_folder() / "weights" / weights.name
    if not _intact(cached, weights) and may_download():
        _download(weights, cached)
    if not _intact(cached, weights) and weights.in_wheel:
        _take_from_wheel(cached.parent)
    if not _intact(cached, weights):
        raise WeightsUnavailable(
            f"could not get {weights.name}: put {weights.url} in the folder that BETIMES_MODELS names"
        )
    return cached


def _intact(file: Path, weights: Weights) -> bool:
    return file.is_file() and pooch.file_hash(file) == weights.sha256


def _download(weights: Weights, target: Path) -> None:
    pooch.get_logger().setLevel(logging.WARNING)
    log.info("Downloading %s", weights.url)
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        pooch.retrieve(weights.url, weights.sha256, target.name, target.parent, downloader=downloader)
    except OSError as error:  # named by type alone: its text may hold a proxy's password
        log.info("That download failed (%s).", type(error).__name__)
    except ValueError:
        log.warning("%s had the wrong hash and was discarded.", weights.url)


def _take_from_wheel(folder: Path) -> None:
    """Download Google's wheel without installing it: installed, it takes 1 GB and pins NumPy."""
    log.info("Fetching the pose weights from %s through your package index.", _WHEEL)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        command = [sys.executable, "-I", "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        command += ["--python-version", "3.11", "--platform", "manylinux_2_28_x86_64", "--no-input"]
        command += ["--disable-pip-version-check", "--dest", scratch, _WHEEL]
        # pip's output may show the index's password, so it goes nowhere.
        subprocess.run(command, capture_output=True, check=False)
        for wheel in Path(scratch).glob("*.whl"):
            with zipfile.ZipFile(wheel) as archive:
                for weights in (POSE_LANDMARKS, POSE_DETECTOR):
                    Path(archive.extract(str(weights.in_wheel), scratch)).replace(folder / weights.name)
