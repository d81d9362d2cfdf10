import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import require

ROOT = Path(__file__).resolve().parents[2]


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments), "--no-deps"], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(tmp_path, source):
    if source == "git":
        require((ROOT / ".git").exists(), "needs a git checkout")
        pip("install", "--target", tmp_path / "site", f"git+{ROOT.as_uri()}")
    else:
        pip("wheel", "--wheel-dir", tmp_path, ROOT)
        pip("install", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    code = "import betimes.cli; print(betimes.__file__); betimes.cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", code, "demo"], cwd=tmp_path, env=environment, text=True
    )
    assert output.startswith(str(tmp_path / "site")) and "1 confirmed" in output
    assert (tmp_path / "betimes-demo/report.html").is_file()
