"""A failure in one file is that file's alone."""

import shutil
import subprocess
import sys

import psutil

from betimes.cli.scan import run_scan
from betimes.core.cpu import cores
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording
from tests.conftest import require


def test_an_unexpected_exception_names_its_file_and_the_rest_are_scanned(
    demo_video, tmp_path, monkeypatch, capsys
):
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(demo_video, tmp_path / name)
    step, doomed = CameraPipeline.judge, []

    def failing(pipeline, observation, frame):
        if not doomed and observation.time > 1:
            doomed.append(pipeline)
            raise ValueError("two\nlines")
        return step(pipeline, observation, frame)

    monkeypatch.setattr(CameraPipeline, "judge", failing)
    assert run_scan([str(tmp_path)], Planner(), Recording(), False, None) == 1
    said = capsys.readouterr()
    (error,) = [line for line in said.err.splitlines() if line.startswith("error:")]
    assert ".mp4: failed with ValueError: two lines" in error
    assert "1 file scanned: 1 confirmed" in said.out


def test_processes_give_the_same_lines_in_the_same_order(cli, demo_video, tmp_path):
    for name in "acd":
        shutil.copy(demo_video, tmp_path / f"{name}.mp4")
    (tmp_path / "b.mp4").write_text("not a video")
    one, two = (cli("scan", tmp_path, "--json", "--threads", count) for count in (1, 2))
    assert (one.returncode, one.stdout, one.stderr) == (two.returncode, two.stdout, two.stderr)
    assert one.returncode == 1 and one.stdout.count("confirmed") == 3


def test_a_worker_that_dies_is_an_error_and_no_hang(demo_video, tmp_path):
    require(cores() > 1, "needs two cores")
    for name in "abcdefgh":
        shutil.copy(demo_video, tmp_path / f"{name}.mp4")
    command = [sys.executable, "-m", "betimes", "scan", tmp_path, "--json"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as scan:
        assert scan.stdout.readline()
        next(each for each in scan.children() if "spawn_main" in str(each.cmdline())).kill()
        assert "h.mp4: it was not scanned" in scan.communicate(timeout=60)[1] and scan.returncode == 1
