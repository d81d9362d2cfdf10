import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from betimes.perception.models import hub
from betimes.synthetic.demo import write_video
from tests.support.rig import Rig, find_program

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

if (SHARED / "models").is_dir():
    os.environ.setdefault("BETIMES_MODELS", str(SHARED / "models"))


def require(present, reason):
    """Skip a test that lacks something, or fail it if BETIMES_REQUIRE_ALL is set."""
    if not present:
        is_demanded = os.environ.get("BETIMES_REQUIRE_ALL", "") not in ("", "0")
        (pytest.fail if is_demanded else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    require((SHARED / "data").is_dir(), "needs the research footage in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def demo_video(tmp_path_factory):
    video = tmp_path_factory.mktemp("demo") / "demo.mp4"
    write_video(video)
    return video


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, **options):
        command = [sys.executable, "-m", "betimes", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as made:
        yield made


@pytest.fixture
def servers(rig):
    for program in ("mediamtx", "mosquitto"):
        require(find_program(program), f"needs {program} on the path")
    return rig


@pytest.fixture(scope="session")
def real_fall(data):
    return data / "falls/le2i/coffee-02.mp4"


@pytest.fixture(scope="session", params=["demo_video", "real_fall"])
def any_fall(request):
    """The test runs on the drawn fall, and again on a real one where there is footage."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def looks():
    """The test needs SigLIP, which it does not download."""
    require(hub.is_prepared(), "needs `betimes weights appearance`")


@pytest.fixture(scope="session")
def isolated():
    """A command that starts with this reaches nothing beyond its own loopback."""
    start = ["unshare", "--map-root-user", "--net"]
    can_isolate = find_program("unshare") and not subprocess.run([*start, "true"], check=False).returncode
    require(can_isolate and find_program("ip"), "needs `unshare` and `ip`, for a network namespace")
    return start


def pytest_terminal_summary(terminalreporter):
    """Print the table of injected failures: who was told, and after how many seconds."""
    for report in terminalreporter.getreports("passed"):
        for _, row in report.user_properties:
            terminalreporter.line(row)
