"""The manual's examples. Every command is parsed, and run unless it needs a camera, a cluster or a set."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from betimes.cli import new_app
from betimes.config.loading import parse_site
from betimes.perception.factory import Perception
from betimes.perception.io.export import as_coco
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import STAND
from tests.conftest import require
from tests.support.acting import FALL, act, draw_clip, write_clip, write_keypoint_clips
from tests.support.rig import images_of
from tests.support.snatches import write_tracks

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# The tests of the service and the cluster run these against servers of their own.
NOT_RUN = re.compile(
    r"betimes (watch|test-alert|learn|node|evidence|scene-\w+) |--cluster|--text|places\.json|\$"
)
ONE_CAMERA = '[[cameras]]\nname = "hall"\nsource = "hall.mp4"\n'


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    """Not the synopses, which have brackets."""
    lines = re.findall(r"^    (betimes .*)", PAGES[page].replace("\\\n", ""), re.MULTILINE)
    return [line for line in lines if "[" not in line]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_every_command_is_one_that_exists(page):
    group = typer.main.get_command(new_app())
    for line in commands(page):
        name, *arguments = shlex.split(line.partition(" > ")[0], comments=True)[1:]
        assert group.commands[name].make_context(name, arguments).params, line


@pytest.fixture
def folder(tmp_path, demo_video):
    """With a stand-in, from the synthetic demo, for each file that the manual names."""
    images = images_of(demo_video)[::3]
    fall = write_clip(tmp_path / "hall.mp4", images[len(images) // 2 :], rate=25 / 3).read_bytes()
    for name in ("recordings/1", "ordinary-days/1", "lounge/1", "yard", "yard-1", "today", "monday"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.mp4").write_bytes(fall)
    (tmp_path / "tracks.txt").write_text("1,1,10,10,20,60\n2,1,12,10,20,60\n")
    write_tracks(tmp_path / "snatches", [0])
    (tmp_path / "people.json").write_text(as_coco(act(FALL)))
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(not NOT_RUN.search(line) for line in commands(page))]
)
def test_the_commands_run(page, folder, cli):
    (folder / "site.toml").write_text(blocks(page, "toml")[0] if page == "settings" else ONE_CAMERA)
    if "clips" in " ".join(commands(page)):
        for number, pace in enumerate((0.35, 0.45)):
            waving = [Move(STAND._replace(arms=angle), pace) for angle in (165, 110) * 2]
            draw_clip(folder / f"clips/wave/{number}.mp4", waving)
            draw_clip(folder / f"clips/none/{number}.mp4", [Move(STAND, 4 * pace)])
    if page == "console":
        cli("scan", "hall.mp4", "--store", "site-store", cwd=folder)
    wanted = [line for line in commands(page) if not NOT_RUN.search(line)]
    sees_objects = Perception.find().detects_objects
    lines = [line for line in wanted if sees_objects or not line.startswith("betimes scene ")]
    for line in sorted(lines, key=lambda line: " incidents " in line):  # a store must be filled first
        command, _, output = line.partition(" > ")
        result = cli(*shlex.split(command, comments=True)[1:], cwd=folder)
        assert result.returncode == 0, (line, result.stderr)
        if output:
            (folder / output.split()[0]).write_text(result.stdout)
    require(lines == wanted, "`betimes scene` needs the object detector's weights; the other commands ran")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_the_settings_are_valid(page):
    assert [mistake for example in blocks(page, "toml") for mistake in parse_site(example)[1]] == []


def test_the_python_examples_run(folder, demo_video, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    shutil.copy(demo_video, "hall.mp4")
    write_keypoint_clips(folder / "clips")
    exec("\n".join(blocks("python", "python")), {})
    said = capsys.readouterr().out
    for words in (
        "fall confirmed",
        "pushed: confirmed",
        "keypoints: confirmed",
        "own detector: ['early', 'confirmed'",
    ):
        assert words in said
    assert "found: 3" in said and "[[rules.steps]]" in said and "petal length (cm) is very low" in said
    failed, tried = doctest.testfile(str(ROOT / "docs/method.md"), module_relative=False, encoding="utf-8")
    assert tried and not failed


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}

    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?:docs/)?(?:(\w+)\.md)?(?:#([\w-]+))?\)", text):
            assert anchor in anchors(target or page), (page, target, anchor)
