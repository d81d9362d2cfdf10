"""A recorder's segments as one timeline, their index, searches and evidence. The fall is synthetic."""

import hashlib
import json
import shutil
import sqlite3
from datetime import datetime, timedelta

import av
import pytest
import requests
from playwright.sync_api import expect

import betimes
from betimes.archive.index import Index
from betimes.perception.models import hub
from betimes.perception.models.weights import WeightsUnavailable
from betimes.service.storage.store import Store
from tests.conftest import require
from tests.support.browser import go, look, new_page, press
from tests.support.recordings import START, cut_up
from tests.support.rig import images_of

SETTINGS = """
[[cameras]]
name = "hall"
time_zone = "Asia/Tokyo"
lines = [{ name = "middle", kind = "plain", points = [[0.3, 0], [0.3, 1]] }]
"""


def objects(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def seconds_in(alert):
    return (datetime.fromisoformat(alert["utc"]) - START).total_seconds()


@pytest.fixture(scope="module")
def site(tmp_path_factory, demo_video, cli):
    folder = tmp_path_factory.mktemp("archive")
    cut_up(demo_video, folder / "frigate", 4)
    (folder / "site.toml").write_text(SETTINGS)
    assert "3 added" in cli("index", "frigate", "-o", "index", cwd=folder).stdout
    return folder


@pytest.fixture
def run(site, cli):
    return lambda *arguments: cli(*arguments, cwd=site)


def test_segments_give_the_alerts_of_the_whole_and_so_does_their_index(site, run, demo_video):
    scanned = objects(run("scan", site / "frigate", "--json"))
    assert [(each["stage"], round(seconds_in(each), 2)) for each in scanned] == [
        (each.stage, round(each.time, 2)) for each in betimes.scan(demo_video)
    ]
    assert scanned[1]["source"].endswith("22/hall/10.03.mp4") and scanned[1]["time"] < 4
    assert scanned[1]["camera"] == "hall" and objects(run("search", "index", "--json")) == scanned


def test_a_search_keeps_to_its_camera_time_and_hours_and_says_what_is_lacking(site, run):
    def local(seconds):
        return f"{(START + timedelta(seconds=seconds)).astimezone():%Y-%m-%dT%H:%M:%S}"

    assert len(objects(run("search", "index", "--json", "--camera", "Hall", "--from", local(9)))) == 3
    assert objects(run("search", "index", "--json", "--to", local(5))) == []
    assert "did you mean 'hall'" in run("search", "index", "--camera", "hal").stderr
    assert "the index lacks objects" in run("search", "index", "--detect", "left-object").stderr
    for hours, count in (("07:00-08:00", 3), ("22:00-23:00", 0)):  # it is morning in Tokyo
        (site / "hours.toml").write_text(f'{SETTINGS}behaviours.fall.hours = "{hours}"')
        assert len(objects(run("search", "index", "--json", "--config", "hours.toml"))) == count


def test_a_day_at_a_glance_and_each_step_of_a_rule(site, run):
    (summary,) = objects(
        run("search", "index", "--config", "site.toml", "--summary", "--json", "--out", "day")
    )
    assert [(row["camera"], row["kind"], row["count"]) for row in summary["counts"]] == [("hall", "fall", 1)]
    assert summary["crossings"] == [{"camera": "hall", "line": "middle", "direction": "right", "count": 1}]
    assert 90 < len(images_of(site / "day/reel.annotated.mp4")) < 110
    steps = '{ when = "speed(person) is walking" }, { when = "speed(person) is still", for = 1 }'
    (site / "rule.toml").write_text(f'[[rules]]\nname = "sit"\nsteps = [{steps}]')
    rows = objects(run("search", "index", "--config", "rule.toml", "--detect", "sit", "--steps", "--json"))
    assert [max(row["steps"][at] for row in rows) > 0.7 for at in (0, 1)] == [True, True]


def test_only_what_is_new_is_added_and_a_gap_or_a_broken_file_is_told(site, cli, tmp_path):
    shutil.copytree(site / "frigate", tmp_path / "frigate")
    last = max(tmp_path.rglob("*.mp4")).rename(tmp_path / "late.mp4")

    def run(*arguments):
        return cli(*arguments, cwd=tmp_path)

    assert "2 added" in run("index", "frigate", "-o", "index", "--detect", "fall").stdout
    last.rename(tmp_path / "frigate/2026-03-01/22/hall/10.03.mp4")
    shutil.copy(min(tmp_path.rglob("*.mp4")), tmp_path / "frigate/2026-03-01/22/hall/30.00.mp4")
    (tmp_path / "frigate/2026-03-01/22/hall/40.00.mp4").write_text("broken")
    result = run("index", "frigate", "-o", "index", "--detect", "fall")
    assert "3 added and 2 there already" in result.stdout and result.returncode == 1
    assert "Nothing was recorded from" in result.stderr and "40.00.mp4: not a video" in result.stderr
    found = run("search", "index", "--detect", "fall", "--json").stdout
    assert [json.loads(line)["stage"] for line in found.splitlines()] == ["early", "confirmed", "ended"]
    with sqlite3.connect(tmp_path / "index/index.sqlite") as connection:
        connection.execute("PRAGMA user_version = 2")
    assert "newer Betimes" in run("search", "index").stderr


def test_one_start_is_not_given_to_several_and_a_corrected_scan_corrects_the_store(run, site, demo_video):
    assert "cannot be that of several" in run("scan", "frigate", "--start", "2026-03-01T08:00").stderr
    assert "with no time" in run("scan", demo_video, "--store", "store").stderr
    (before,) = objects(run("incidents", "store", "--json"))
    run("scan", demo_video, "--store", "store", "--config", "site.toml", "--start", "2026-03-02T07:10")
    (after,) = objects(run("incidents", "store", "--json", "--until", "2026-03-03"))
    assert (before["began"], after["began"][:18], after["source"]) == (None, "2026-03-01T22:10:0", "hall")
    assert objects(run("incidents", "store", "--json", "--until", "2026-02-20")) == []


def test_evidence_holds_the_very_packets_their_hashes_and_a_cover_sheet(site, run):
    def packets(file):
        with av.open(str(file)) as container:
            return [bytes(packet) for packet in container.demux() if packet.size]

    id = objects(run("search", "index", "--json"))[0]["id"]
    assert run("evidence", "index", "--incident", id, "--config", "site.toml", "-o", "case").returncode == 0
    copies, originals = sorted(site.glob("case/original-*")), sorted(site.glob("frigate/**/*.mp4"))
    assert list(map(packets, copies)) == list(map(packets, originals))
    sums = dict(line.split()[::-1] for line in (site / "case/SHA256SUMS").read_text().splitlines())
    assert len(sums) == 5 and all(
        hashlib.sha256((site / "case" / n).read_bytes()).hexdigest() == sums[n] for n in sums
    )
    assert "2026-03-02 07:09:55 Asia/Tokyo (UTC+0900)" in (site / "case/cover.html").read_text()
    assert images_of(site / "case/annotated-1.mp4")[0].shape[0] > 360  # the words are beneath the picture

    span = [f"{(START + timedelta(seconds=each)).astimezone():%Y-%m-%dT%H:%M:%S}" for each in (5, 7)]
    assert run("evidence", "index", "--from", span[0], "--to", span[1], "-o", "span").returncode == 0
    (part,) = map(packets, site.glob("span/original-*"))
    assert 50 <= len(part) < 60 and part == packets(originals[1])[25 : 25 + len(part)]
    (site / "private.toml").write_text('privacy = "skeleton"')
    assert (
        "left out"
        in run("evidence", "index", "--incident", id, "--config", "private.toml", "-o", "hidden").stderr
    )
    assert (
        not list(site.glob("hidden/original-*"))
        and images_of(site / "hidden/annotated-1.mp4")[9][9, 9].max() < 90
    )


def test_words_find_a_moment_in_the_terminal_and_the_console_within_an_account(looks, site, run, rig):
    try:
        hub.hub_file("tokenizer.json")
    except WeightsUnavailable:
        require(False, "needs `betimes weights text`")
    hits = objects(run("search", "index", "--text", "a person sitting on a stool", "--json", "--out", "hits"))
    alike = objects(run("search", "index", "--like", str(hits[0]["id"]), "--json"))
    assert hits[0]["camera"] == "hall" and hits[0]["id"] not in [each["id"] for each in alike]
    Store(rig.folder / "site-store")
    console = rig.watch(rig.settings(f"console.index = '{site / 'index'}'"), command="console")
    for name in ("hall", "yard"):
        account = {"name": name, "password": "a long password"}
        console.request("POST", "api/accounts", json=account | {"role": "carer", "cameras": [name]})
        key = requests.post(f"{console.address}api/sign-in", json=account, timeout=20).json()["key"]
        options = {
            "headers": {"authorization": f"Bearer {key}"},
            "params": {"id": hits[0]["id"], "like": hits[0]["id"]},
        }
        crop, alike, summary = (
            console.request("GET", f"api/search/{p}", **options) for p in ("crop", "hits", "summary")
        )
        assert crop.ok == alike.ok == bool(summary.json()["counts"]) == (name == "hall")
    with new_page() as page:
        page.goto(f"{console.address}#token={console.token}")
        go(page, "Search")
        press(page, "Search")
        expect(page.locator("main")).to_contain_text("Fall: hall")
        page.get_by_label("Words").fill("a person standing")
        page.keyboard.press("Enter")
        expect(page.locator(".crop[src]").first).to_be_visible()
        look(page, "search")


def test_skeleton_mode_keeps_no_look_and_removes_the_earlier_ones(looks, site, run):
    (site / "private.toml").write_text('privacy = "skeleton"')
    shutil.copytree(site / "index", site / "private")
    assert "no sighting 1" in run("search", "private", "--like", "1", "--config", "private.toml").stderr
    crop = Index(site / "private").crop(1)
    assert "3 added" in run("index", "frigate", "-o", "private", "--config", "private.toml").stdout
    assert crop[700:900] not in (site / "private/index.sqlite").read_bytes()
    assert "holds no looks" in run("search", "private", "--text", "a person").stderr
    run("search", "private", "--out", "reel")  # with no settings, it is still as private as it was indexed
    assert images_of(site / "reel/reel.annotated.mp4")[9][9, 9].max() < 90
