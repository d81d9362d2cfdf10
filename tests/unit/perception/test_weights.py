import hashlib
import os
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import grimp
import pytest

import betimes
from betimes.cli.weights import run_weights
from betimes.core.errors import BetimesError
from betimes.core.types import PEOPLE
from betimes.perception import version
from betimes.perception.factory import Perception
from betimes.perception.models import weights

CONTENT = b"weights"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A makers' site and a package index, on loopback."""
    folder, requests = tmp_path / "site", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    for name in [name for name in os.environ if name.startswith(("BETIMES_", "PIP_"))]:
        monkeypatch.delenv(name)
    settings = {"BETIMES_CACHE": tmp_path / "cache", "PIP_INDEX_URL": address, "PIP_CONFIG_FILE": os.devnull}
    for name, value in (settings | {"NO_PROXY": "127.0.0.1", "PIP_NO_CACHE_DIR": 1}).items():
        monkeypatch.setenv(name, str(value))
    yield (
        folder,
        weights.Weights("net.onnx", f"{address}/net.onnx", hashlib.sha256(CONTENT).hexdigest()),
        requests,
    )
    server.shutdown()
    server.server_close()


def test_weights_are_downloaded_once_and_again_if_damaged(site):
    folder, net, requests = site
    (folder / net.name).write_bytes(CONTENT)
    assert weights.locate(net).read_bytes() == CONTENT
    weights.locate(net).write_bytes(b"damaged")
    assert len(requests) == 1
    assert weights.locate(net).read_bytes() == CONTENT


def test_a_download_with_the_wrong_hash_is_not_kept(site):
    folder, net, _ = site
    (folder / net.name).write_bytes(b"something else")
    with pytest.raises(weights.WeightsUnavailable, match="BETIMES_MODELS"):
        weights.locate(net)
    assert not list(weights.cache_folder().rglob(net.name))


def test_the_users_folder_comes_first_and_no_hub_asks_nobody(site, tmp_path, monkeypatch):
    _, net, requests = site
    monkeypatch.setenv("BETIMES_NO_HUB", "1")
    with pytest.raises(weights.WeightsUnavailable):
        weights.locate(net)
    (tmp_path / net.name).write_bytes(b"their own export")
    monkeypatch.setenv("BETIMES_MODELS", str(tmp_path))
    assert weights.locate(net) == tmp_path / net.name
    assert requests == []


def test_pose_weights_come_from_the_wheel_and_the_detector_may_be_missing(site, monkeypatch, caplog):
    folder, net, _ = site
    (folder / "mediapipe").mkdir()
    with zipfile.ZipFile(folder / "mediapipe/mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            "mediapipe-0.10.21.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n",
        )
        wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        for name in ("POSE_LANDMARKS", "POSE_DETECTOR"):
            wheel.writestr(getattr(weights, name).in_wheel, CONTENT)
            monkeypatch.setattr(
                weights, name, replace(getattr(weights, name), url=net.url, sha256=net.sha256)
            )
    monkeypatch.setattr(weights, "OBJECT_DETECTOR", net)
    perception = Perception.find(needs=PEOPLE)  # looks would fetch SigLIP from the real hub
    assert [file.read_bytes() for file in perception.networks] == [CONTENT, CONTENT]
    assert not perception.detects_objects
    assert sum("motion and pose alone" in record.message for record in caplog.records) == 1


def test_the_weights_command_fetches_what_it_can_and_names_the_rest(site, monkeypatch, capsys):
    folder, net, _ = site
    (folder / net.name).write_bytes(CONTENT)
    absent = replace(net, name="absent.onnx", url=f"{net.url}.absent")
    monkeypatch.setattr(weights, "POSE_LANDMARKS", absent)
    monkeypatch.setattr(weights, "OBJECT_DETECTOR", net)
    assert run_weights(["pose", "detector"]) == 1
    said = capsys.readouterr()
    assert "could not get absent.onnx" in said.err and net.name in said.out
    monkeypatch.setenv("BETIMES_NO_HUB", "1")
    assert run_weights(["detector"]) == 0
    with pytest.raises(BetimesError, match="choose from pose, detector"):
        run_weights(["poses"])


def test_the_cache_key_follows_every_module_that_perception_imports(tmp_path):
    package = Path(betimes.__file__).parent
    graph = grimp.build_graph("betimes", cache_dir=None)
    imported = graph.find_upstream_modules("betimes.perception", as_package=True)
    covered = tuple(f"betimes.{name.removesuffix('.py').replace('/', '.')}" for name in version.SOURCES)
    without_effect = ("betimes.config",)
    assert [name for name in imported if not name.startswith(covered + without_effect)] == []

    same, changed = (shutil.copytree(package, tmp_path / name) for name in ("same", "changed"))
    (changed / "core/boxes.py").write_text((package / "core/boxes.py").read_text() + "MARGIN = 1\n")
    assert version.code_version(same) == version.code_version() != version.code_version(changed)
