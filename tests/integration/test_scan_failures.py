"""A failure in one file is that file's alone."""

import shutil

import pytest

from betimes.cli.scan import run_scan
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording


@pytest.mark.parametrize("threads", [1, 2])
def test_an_unexpected_exception_names_its_file_and_the_rest_are_scanned(
    demo_video, tmp_path, monkeypatch, capsys, threads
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
    assert run_scan([str(tmp_path)], Planner(), Recording(), False, None, threads=threads) == 1
    said = capsys.readouterr()
    (error,) = [line for line in said.err.splitlines() if line.startswith("error:")]
    assert ".mp4: failed with ValueError: two lines" in error
    assert "1 file scanned: 1 confirmed" in said.out
