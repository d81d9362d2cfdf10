"""This fetches SigLIP from the Hugging Face hub, and keeps its picture half ready to load."""

import logging
import os
import tempfile
from pathlib import Path

import pooch
from filelock import FileLock

from betimes.perception.models.weights import WeightsUnavailable, cache_folder, may_download, own_file

log = logging.getLogger(__name__)

REPOSITORY, REVISION = "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
_SHA256 = "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"
LOSS = "more falls are missed, and someone in bed may be taken to be on the floor"
WITHOUT_IT = f"Falls are judged by movement alone, so {LOSS}; %s."
_PREPARED = "siglip-picture-1"  # the number rises when the graph changes


def hub_file(name: str) -> Path:
    """Return one of SigLIP's files, from the user's folder, the hub's cache or the hub."""
    if own := own_file(name):
        return own
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, name, revision=REVISION), str):
        return Path(cached)
    if may_download():
        log.info("Downloading %s of %s from the Hugging Face hub. This is done once.", name, REPOSITORY)
        try:
            return Path(hf_hub_download(REPOSITORY, name, revision=REVISION, token=False))
        except Exception as error:  # named by type alone: its text may hold a proxy's password
            log.info("That download failed (%s).", type(error).__name__)
    raise WeightsUnavailable(
        f"could not get SigLIP: run `betimes weights appearance` with the internet in reach, or put {name} "
        f"of {REPOSITORY} in the folder that BETIMES_MODELS names"
    )


def _prepared() -> Path:
    return cache_folder() / "weights" / _PREPARED / "model.xml"


def is_prepared() -> bool:
    return _prepared().is_file()


def picture_half() -> Path:
    """Return the picture half in OpenVINO's own format. The first call converts it."""
    prepared = _prepared()
    if not prepared.is_file():
        source = hub_file("model.safetensors")
        try:
            prepared.parents[1].mkdir(parents=True, exist_ok=True)
            with FileLock(prepared.parent.with_suffix(".lock")):
                if not prepared.is_file():
                    _convert(source, prepared)
        except OSError as error:
            raise WeightsUnavailable(f"could not keep SigLIP in {cache_folder()}: {error.strerror}") from None
    return prepared


def _convert(source: Path, target: Path) -> None:
    from betimes.perception.models import siglip_graph

    if pooch.file_hash(source) != _SHA256:
        raise WeightsUnavailable(f"{source} is damaged, or is not that of {REPOSITORY}; remove it")
    # Renamed into place, so that an interrupted run leaves no half of it.
    with tempfile.TemporaryDirectory(dir=target.parents[1]) as scratch:
        part = Path(scratch) / "part" / target.name
        part.parent.mkdir()
        siglip_graph.openvino.save_model(siglip_graph.picture_half(source), part, compress_to_fp16=False)
        part.parent.replace(target.parent)
