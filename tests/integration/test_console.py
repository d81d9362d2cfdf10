"""The console in Chromium, and what its server refuses."""

import re
import socket
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from playwright.sync_api import expect

from betimes.perception.factory import Perception
from tests.support.browser import go, look, new_page, press
from tests.support.rig import SECRET, Rig, Scene, images_of, until

NAME = "Hall <b>1</b>/é"
COUNT_TONES = (
    "window.tones = 0; OscillatorNode.prototype.start = OscillatorNode.prototype.stop = () => tones++"
)
HIDE_TAB = "Object.defineProperty(document, 'hidden', { get: () => window.isHidden })"


@pytest.fixture(scope="module")
def site(tmp_path_factory, demo_video):
    with Rig(tmp_path_factory.mktemp("site")) as rig:
        rig.fall = images_of(demo_video)[150::2]
        rig.scene, rig.hook = Scene(rig.fall[0], 12.5), rig.receiver()
        rig.camera = rig.receiver(rig.scene)
        rig.settings(f"""# Kept as it is.
[[cameras]]
name = "{NAME}"
source = "http://{rig.camera.host}/"
detect = "fall"  # and no more

# This speaks of the output.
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
    with new_page() as page:
        page.add_init_script(f"{COUNT_TONES}; {HIDE_TAB}")
        page.goto(f"{site.watcher.address}#token={site.watcher.token}")
        expect(page.get_by_role("heading", name=NAME)).to_be_visible()
        yield page


def fall(site):
    before = len(site.watcher.alerts("confirmed"))
    site.scene.play(site.fall)
    return until(lambda: site.watcher.alerts("confirmed")[before:])[0]["id"]


def get_up(site):
    site.scene.play(site.fall[::-1] + site.fall[:1] * 20)
    until(lambda: site.scene.is_still and not site.watcher.get("status")["open"])


def test_an_alarm_stays_in_view_and_sounds_until_it_is_answered(site, page):
    assert site.watcher.token not in page.url
    expect(page.locator("main")).to_contain_text("Someone is up; all is well")
    look(page, "live")
    go(page, "Health")
    page.evaluate("isHidden = true; scrollTo(0, 9999)")
    id = fall(site)
    expect(page).to_have_title(re.compile("Fall: Hall"))
    page.evaluate("isHidden = false")
    expect(page.locator(".alarm")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 100 and until(lambda: page.evaluate("tones"))
    get_up(site)
    expect(page.locator(".alarm")).to_contain_text("up again, but unanswered")
    look(page, "alarm")

    second = fall(site)
    expect(page.locator(".alarm")).to_have_count(2)
    page.goto(f"{site.watcher.address}#incident={id}")
    expect(page.locator("main")).to_contain_text("On the floor for")
    expect(page.locator(".alarm button")).to_have_count(0)
    go(page, "Live")
    place = page.locator(".alarm button").first.bounding_box()
    for _ in range(2):  # the other incident's button slides under the finger
        page.mouse.click(place["x"] + 9, place["y"] + 9)
        page.wait_for_timeout(350)
    assert [each["id"] for each in site.watcher.get("status")["unanswered"]] == [id]
    page.wait_for_timeout(1000)
    press(page, "Undo")
    expect(page.locator(".alarm")).to_have_count(2)
    get_up(site)
    for each in (id, second):
        site.watcher.request("POST", f"api/incidents/{each}/acknowledge")
    expect(page).to_have_title("Betimes")


def test_an_incident_is_answered_recorded_undone_and_downloaded(site, page):
    id, main = fall(site), page.locator("main")
    page.locator(".alarm a").click()
    expect(page.locator(".curve polyline")).to_have_count(2)
    until(lambda: page.locator("video").evaluate("video => video.currentTime") > 0.5)
    look(page, "incident")
    main.get_by_role("button", name="Acknowledge").dblclick(delay=150)
    expect(main).to_contain_text("Someone at the console answered after")
    assert site.watcher.get(f"incidents/{id}")["stage"] == "confirmed"
    page.wait_for_timeout(1000)
    press(main, "Not a fall")
    expect(main).to_contain_text("false alarm")
    page.wait_for_timeout(1000)
    press(page, "Undo")
    expect(page.locator(".alarm")).to_have_count(1)
    expect(main).not_to_contain_text("alarm")
    until(
        lambda: (
            len(
                {
                    e.headers["webhook-id"]
                    for e in site.hook.of_type("incident.confirmed")
                    if id in e.headers["webhook-id"]
                }
            )
            == 2
        )
    )
    press(main, "Fell, and hurt")
    page.get_by_label("Note").fill("=Cut <b>knee</b>")
    press(main, "Add note")
    expect(main).to_contain_text("=Cut <b>knee</b>")
    get_up(site)  # the camera follows it again
    stored = site.watcher.get(f"incidents/{id}")
    assert (stored["reason"], stored["outcome"], stored["seconds_on_floor"] > 5) == (
        "recovered",
        "hurt",
        True,
    )
    with page.expect_download() as download:
        press(main, "Download")
    download.value.save_as(file := site.folder / download.value.suggested_filename)

    go(page, "Incidents")
    page.get_by_label("Show").select_option("false-alarm")
    expect(main).to_contain_text("No incident matches")
    page.get_by_label("Show").select_option("all")
    expect(page.locator(".entry img[src]").first).to_be_visible()
    look(page, "incidents")
    page.locator(".entry").first.click()
    page.go_back()
    page.reload()
    expect(page.get_by_label("Show")).to_have_value("all")
    with page.expect_download() as download:
        press(page, "Export")
    assert download.value.suggested_filename == "incidents.zip" and not download.value.failure()
    with page.expect_popup() as report:
        press(page, "This week's report")
    expect(report.value.locator("body")).to_contain_text("Hurt")
    look(report.value, "report")

    page.goto(file.as_uri())
    expect(page.locator("body")).to_contain_text("=Cut <b>knee</b>")
    until(lambda: page.locator("video").evaluate("video => video.duration") or 0)
    look(page, "downloaded")


def test_a_failed_request_or_a_wrong_link_wipes_nothing(site, page):
    page.goto(f"{site.watcher.address}#token=wrong")
    expect(page.locator("#toast")).to_contain_text("wrong")
    go(page, "Zones")
    page.get_by_label("Name").fill("half typed")
    page.route("**/api/**", lambda route: route.abort())
    expect(page.locator("#alarms")).to_contain_text("cannot be reached")
    page.unroute("**/api/**")
    expect(page.locator("#alarms")).to_be_empty()
    expect(page.get_by_label("Name")).to_have_value("half typed")

    page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert set(page.locator("nav a").evaluate_all("links => links.map((link) => link.offsetHeight)")) == {
        page.locator("nav a").first.evaluate("link => link.offsetHeight")
    }
    look(page, "large-text")


def test_a_carer_is_added_signs_in_with_enter_and_is_signed_out(site, page):
    go(page, "People")
    page.get_by_text("Add a person").click()
    page.get_by_label("Name").fill("Ben")
    page.get_by_label("Password").fill("a long password")
    page.get_by_label(NAME).check()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("added an account")
    look(page, "people")
    go(page, "Account")
    press(page, "Sign out")
    page.get_by_label("Name").fill("ben")
    for password in ("a wrong password", "a long password"):
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        if "wrong" in password:
            expect(page.locator("main")).to_contain_text("name or password is wrong")
            look(page, "sign-in")
    expect(page.locator("nav a")).to_have_text(["Live", "Incidents", "Health", "Account"])
    (session,) = site.watcher.get("accounts")[0]["sessions"]
    site.watcher.request("DELETE", "api/sessions", params={"id": session["id"]})
    expect(page.locator("#alarms")).to_contain_text("signed out")


def test_health_gives_advice_after_a_walk_and_for_a_dead_camera(site, page, demo_video):
    main, walk = page.locator("main"), images_of(demo_video)[:50:2]
    go(page, "Health")
    press(page, "Start walk test")
    site.scene.play([*walk, *walk[::-1], *walk])
    until(lambda: site.scene.is_still)
    cells = site.watcher.get("status")["cameras"][0]["walk_test"]["cells"]
    assert cells and min(cell["row"] for cell in cells) >= 8 * 215 // 360  # where the floor begins
    look(page, "walk")
    press(page, "End walk test")
    expect(main).to_contain_text("The view is good")
    press(page, "Send a test alert")
    until(lambda: site.hook.of_type("test"))
    press(page, "Snooze")
    expect(page.locator("#toast")).to_contain_text("Snoozed until")
    press(page, "End snooze")
    site.camera.is_stalled = True
    expect(main).to_contain_text(re.compile("No picture comes from the camera. Since .*Check its power"))
    expect(page.locator("#alarms")).to_contain_text("Nothing is watching")
    look(page, "health")
    site.scene.play(site.fall[:1])
    site.camera.is_stalled = False
    site.watcher.wait_until_watching()


def test_zones_and_lines_are_drawn_changed_and_removed_and_comments_are_kept(site, page):
    def saved():
        return tomllib.loads(settings.read_text())["cameras"][0]

    settings, main, pad = site.folder / "site.toml", page.locator("main"), page.locator(".view svg")
    before = settings.read_text()
    go(page, "Zones")
    expect(page.get_by_alt_text("Live view")).to_be_visible()
    for name, kind, corners in (
        ("Privacy", "rest", [(10, 10), (110, 10), (110, 80), (10, 80)]),
        ("Gate", "restricted line", [(300, 20), (300, 150)]),
    ):
        page.get_by_label("Kind").select_option(kind)
        for x, y in corners:
            pad.click(position={"x": x, "y": y})
        page.get_by_label("Name").fill(name)
        press(page, "Save")
        expect(main).to_contain_text(f"{name.lower()} ({kind})")
    assert saved()["detect"] == ["fall", "trespass"]
    page.get_by_role("button", name="Change").first.click()
    pad.drag_to(pad, source_position={"x": 110, "y": 80}, target_position={"x": 165, "y": 120})
    page.get_by_label("Name").fill("Bed")
    look(page, "zones")
    press(page, "Save")
    expect(main).to_contain_text("bed (rest)")
    assert saved()["zones"][0]["points"][2][0] == pytest.approx(0.5, abs=0.03)
    for left in (1, 0):
        page.get_by_role("button", name="Remove").first.click()
        expect(page.get_by_role("button", name="Remove")).to_have_count(left)
    assert settings.read_text().split() == before.replace('"fall"', '["fall"]').split()
    assert settings.stat().st_mode & 0o777 == 0o600


def test_the_page_says_when_nothing_is_watching(rig, cli, demo_video):
    cli("scan", demo_video, "--store", rig.folder / "store", "--out", rig.folder / "out")
    console = rig.watch("store", command="console")
    with new_page() as page:
        page.goto(f"{console.address}#token={console.token}")
        expect(page.locator("#alarms")).to_have_text(re.compile("^Nothing is watching"))
        expect(page.locator(".entry")).to_have_count(1)

        page.goto((rig.folder / "out/report.html").as_uri())
        page.get_by_role("button", name="Play").last.click()
        assert page.locator("video").evaluate("video => video.currentTime") > 5
        until(lambda: page.locator("video").evaluate("video => video.readyState") > 1)
        look(page, "scan")


def test_oversized_and_half_sent_requests_take_nothing_from_an_alert(site):
    watcher, process = site.watcher, psutil.Process(site.watcher.process.pid)
    address = "127.0.0.1", urlsplit(watcher.address).port
    with socket.create_connection(address, 20) as line:
        line.sendall(b"PUT /api/snooze HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 300000000\r\n\r\n")
        assert b" 413 " in line.recv(999)
    assert watcher.request("PUT", "api/snooze", data=iter([b"{}"])).status_code == 411
    headers = {"content-type": "application/json"}
    assert watcher.request("PUT", "api/snooze", data='{"minutes": NaN}', headers=headers).status_code == 422
    zone = {"name": "z", "kind": "rest", "points": [[n % 2, n / 1000] for n in range(1000)]}
    assert (
        "100"
        in watcher.request("POST", "api/zones", params={"camera": NAME}, json=zone).json()["detail"][0]["msg"]
    )
    with ExitStack() as lines:
        for _ in range(600):
            lines.enter_context(socket.create_connection(address, 20)).sendall(b"GET / HTTP/1.1\r\nHo")
            time.sleep(0.001)
        sent = len(site.hook.of_type("test"))
        assert watcher.request("POST", "api/test-alert").ok and process.num_fds() < 250
        until(lambda: len(site.hook.of_type("test")) > sent)


def test_a_lane_added_through_the_api_keeps_its_direction(site):
    camera = {"camera": site.watcher.get("status")["cameras"][0]["name"]}
    lane = {"name": "ramp", "kind": "lane", "direction": "left", "points": [[0, 0], [0.1, 0], [0.1, 0.1]]}
    answer = site.watcher.request("POST", "api/zones", params=camera, json=lane).json()
    if not Perception.find().detects_objects:  # the next start would refuse it
        assert "needs the object detector" in answer["detail"]
        return
    assert answer["zones"] == [lane]
    assert site.watcher.request("DELETE", "api/zones", params=camera | {"name": "ramp"}).ok


def test_everything_that_shows_or_changes_data_needs_the_token(site):
    paths = site.watcher.get("openapi.json")["paths"]
    calls = [
        (method, path[1:])
        for path, methods in paths.items()
        for method in methods
        if path not in ("/healthz", "/api/sign-in")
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
