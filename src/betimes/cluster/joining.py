"""Start a node, or join a cluster, in such a way that Ray contacts nothing but the cluster itself."""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from betimes.core.cpu import cores
from betimes.core.errors import BetimesError

# With usage reports off, Ray still reports that they are off, unless it has nowhere to send that.
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "nowhere:"}
_OF_NODES = {"OPENBLAS_NUM_THREADS": "1", "RAY_AUTH_MODE": "token"}
_STORE_BYTES = 200_000_000  # only alerts and their evidence pass through it
_LEAST_TOKEN, _CONNECT_SECONDS = 16, 10.0


def join(head: str) -> None:
    _require_ray()
    _require_listening(head)
    os.environ.update(_QUIET)
    os.environ.setdefault("RAY_AUTH_MODE", "token" if os.environ.get("RAY_AUTH_TOKEN") else "disabled")
    import ray

    try:
        # Workers' output would be mixed into the alerts.
        ray.init(head, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise BetimesError(
            f"the cluster at {head} cannot be joined ({type(error).__name__}); this machine must be one "
            "of its nodes, with the same RAY_AUTH_TOKEN and the same versions of Python and Ray"
        ) from None


def run_node(head: str | None, host: str, port: int, lent_cores: int | None) -> int:
    from betimes.perception.factory import Perception
    from betimes.perception.models.weights import cache_folder

    _require_ray()
    if len(os.environ.get("RAY_AUTH_TOKEN", "")) < _LEAST_TOKEN:
        raise BetimesError(
            f"whoever reaches a cluster can run anything on it: set RAY_AUTH_TOKEN to one secret of at least "
            f"{_LEAST_TOKEN} characters, on every machine"
        )
    if head:
        _require_listening(head)
    Perception.find()  # fetched now, with this user's own settings
    options = [f"--address={head}"] if head else ["--head", f"--port={port}", "--include-dashboard=false"]
    options += [f"--node-ip-address={host}", f"--num-cpus={cores() if lent_cores is None else lent_cores}"]
    options += [f"--object-store-memory={_STORE_BYTES}", "--disable-usage-stats", "--block"]
    with tempfile.TemporaryDirectory() as home:
        # Without this file in its home, Ray asks three clouds' metadata servers, even with usage reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        own = {"HOME": home, "BETIMES_CACHE": str(cache_folder().absolute())}
        node = subprocess.Popen(
            [sys.executable, "-m", "ray.scripts.scripts", "start", *options],
            env=os.environ | _QUIET | _OF_NODES | own,
        )
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: node.terminate())
        return node.wait()


def _require_ray() -> None:
    if not find_spec("ray"):
        raise BetimesError("a cluster needs Ray: pip install 'betimes[cluster]'")


def _require_listening(head: str) -> None:
    """Ray itself would try for minutes."""
    host, _, port = head.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65_536:
        raise BetimesError(f"a cluster's head is HOST:PORT, such as 10.0.0.5:6379, not {head!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise BetimesError(f"no cluster answers at {head}: {error.strerror or 'timed out'}") from None
