"""The console in Chromium, and what its server refuses."""

import os
import re
import tomllib
from pathlib import Path

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require
from tests.support.rig import SECRET, Rig, Scene, find_program, images_of, until

NAME = "Hall <b>1</b>/é"
SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 740}}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory, demo_video):
    with Rig(tmp_path_factory.mktemp("site")) as rig:
        rig.fall = images_of(demo_video)
        rig.scene, rig.hook = Scene(rig.fall[0]), rig.receiver()
        rig.settings(f"""# Kept as it is.
[[cameras]]
name = "{NAME}"
source = "http://{rig.receiver(rig.scene).host}/"

[[outputs]]
type = "webhook"
url = "http://{rig.hook.host}/"
secret = "{SECRET}"
""")
        (rig.folder / "site.toml").chmod(0o600)
        rig.watcher = rig.watch("site.toml")
        rig.watcher.wait_until_watching()
        yield rig


@pytest.fixture
def page(site):
    require(chromium := find_program("chromium"), "needs chromium on the path")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda sent: (
                site.watcher.address[:-1] in sent.url
                or sent.url.startswith("data:")
                or faults.append(sent.url)
            ),
        )
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert faults == []


def look(page, name):
    """Nothing runs off a phone's screen. BETIMES_SCREENSHOTS names a folder for pictures of each page."""
    for size, viewport in SIZES.items():
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        if folder := os.environ.get("BETIMES_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{size}-{name}.png", full_page=True)


def test_the_main_paths(site, page):
    def press(name, within=page):
        within.get_by_role("button", name=name, exact=True).click()

    def go(name):
        page.get_by_role("link", name=name, exact=True).click()

    watcher, main = site.watcher, page.locator("main")
    page.goto(watcher.address)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto(f"{watcher.address}#token={watcher.token}")
    expect(page.get_by_role("heading", name=NAME)).to_be_visible()
    assert watcher.token not in page.url
    go("Health")
    press("Start walk test")
    site.scene.play(site.fall)
    go("Live")
    expect(page.locator(".alarm")).to_contain_text(f"Fall: {NAME}")
    expect(page.get_by_role("meter", name="fall confirmed")).to_have_attribute(
        "aria-valuenow", re.compile(r"0\.[5-9]|^1")
    )
    expect(page.get_by_alt_text("Live view")).to_be_visible()
    look(page, "live")

    go("Health")
    expect(page.locator(".cell").first).to_be_visible()
    press("Send a test alert")
    until(lambda: site.hook.of_type("test"))
    press("Snooze")
    expect(page.get_by_text("is snoozed until")).to_be_visible()
    look(page, "health")
    press("End snooze")

    go("Incidents")
    page.get_by_label("Show").select_option("false-alarm")
    expect(main).to_contain_text("No incident matches")
    page.get_by_label("Show").select_option("open")
    expect(page.locator(".entry img[src]")).to_be_visible()
    look(page, "incidents")
    with page.expect_download() as download:
        press("Export")
    assert download.value.suggested_filename == "incidents.zip"
    page.locator(".entry").click()
    expect(page.locator(".curve polyline")).to_have_count(2)
    until(lambda: page.locator("video").evaluate("video => video.currentTime") > 0.5)
    look(page, "incident")
    press("Acknowledge", main)
    expect(main).to_contain_text("acknowledged")
    press("Hold")
    press("Close", main)
    expect(page.locator(".alarm")).to_have_count(0)
    press("False alarm")
    expect(page.get_by_role("button", name="Not a false alarm")).to_be_visible()
    (incident,) = watcher.get("incidents", status="false-alarm")
    assert incident["held"] and incident["reason"] == "closed" and site.hook.of_type("incident.ended")

    go("Zones")
    expect(page.get_by_alt_text("Live view")).to_be_visible()
    settings = site.folder / "site.toml"
    before = settings.read_text()
    for name, kind in (("Window", "privacy"), ("Stairs", "restricted")):
        left = 10 if kind == "privacy" else 200
        for x, y in ((left, 10), (left + 100, 10), (left + 100, 80), (left, 80)):
            page.locator(".view svg").click(position={"x": x, "y": y})
        page.get_by_label("Name").fill(name)
        page.get_by_label("Kind").select_option(kind)
        look(page, "zones")
        press("Save zone")
        expect(main).to_contain_text(f"{name.lower()} ({kind})")
    assert [zone["name"] for zone in tomllib.loads(settings.read_text())["cameras"][0]["zones"]] == [
        "window",
        "stairs",
    ]
    assert watcher.get("status")["cameras"][0]["behaviours"][-1]["kind"] == "trespass"
    for left in (1, 0):
        page.get_by_role("button", name="Remove").first.click()
        expect(page.get_by_role("button", name="Remove")).to_have_count(left)
    assert settings.read_text().split() == before.split() and settings.stat().st_mode & 0o777 == 0o600


def test_a_lane_added_through_the_api_keeps_its_direction(site):
    camera = {"camera": site.watcher.get("status")["cameras"][0]["name"]}
    lane = {"name": "ramp", "kind": "lane", "direction": "left", "points": [[0, 0], [0.1, 0], [0.1, 0.1]]}
    assert site.watcher.request("POST", "api/zones", params=camera, json=lane).json()["zones"] == [lane]
    assert site.watcher.request("DELETE", "api/zones", params=camera | {"name": "ramp"}).ok


def test_everything_that_shows_or_changes_data_needs_the_token(site):
    paths = site.watcher.get("openapi.json")["paths"]
    calls = [
        (method, path[1:]) for path, methods in paths.items() for method in methods if path != "/healthz"
    ]
    assert len(calls) > 14
    for method, path in [*calls, ("get", "api/openapi.json")]:
        for headers in ({}, {"authorization": "Bearer wrong"}):
            assert requests.request(method, site.watcher.address + path, headers=headers).status_code == 401
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    assert [path for _, path in calls if f"/{path}`" not in manual] == []


def test_it_listens_on_loopback_and_other_sites_cannot_reach_it(site):
    listening = [
        c.laddr.ip for c in psutil.Process(site.watcher.process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    for header in ("origin", "host"):
        value = "http://elsewhere.example" if header == "origin" else "elsewhere.example"
        assert site.watcher.request("GET", "api/status", headers={header: value}).status_code == 403
    assert "frame-ancestors 'none'" in site.watcher.request("GET", "").headers["content-security-policy"]


def test_a_second_service_cannot_share_the_store(site, cli):
    result = cli("watch", "site.toml", cwd=site.folder)
    assert result.returncode == 2 and "in use" in result.stderr
    assert (
        cli("link", "site.toml", cwd=site.folder).stdout
        == f"{site.watcher.address}#token={site.watcher.token}\n"
    )
