"""From an empty folder to a real ntfy message, in Chromium, with no file edited."""

import base64
import json
import tomllib

import cv2
import numpy as np
import pytest
import requests
from playwright.sync_api import expect

from tests.conftest import require
from tests.support.browser import SIZES, go, look, new_page, press
from tests.support.onvif_camera import onvif_camera
from tests.support.rig import Scene, find_program, images_of, until

PASSWORD = "p@ss#word"


@pytest.mark.parametrize("size", SIZES)
def test_a_home_is_set_up_in_the_browser(servers, demo_video, size):
    require(find_program("ntfy"), "needs ntfy on the path")
    fall = [np.ascontiguousarray(np.rot90(image)) for image in images_of(demo_video)[150::2]]
    scene, video, ntfy = Scene(fall[0], 12.5), servers.mediamtx("admin", PASSWORD), servers.ntfy()
    servers.publish(video, "w640", scene)
    address, watcher = onvif_camera(servers, PASSWORD, video.port), servers.watch()
    with new_page(size) as page:
        page.goto(f"{watcher.address}#token={watcher.token}")
        expect(page.locator("#alarms")).to_contain_text("no camera yet")
        for label, text in (
            ("Name", "Lounge"),
            ("Address", address),
            ("User name", "admin"),
            ("Password", "wrong"),
        ):
            page.get_by_label(label, exact=True).fill(text)
        press(page, "Add the camera")
        expect(page.locator("main")).to_contain_text("refuses the login")
        look(page, "setup-camera")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_alt_text("Live view")).to_be_visible()
        press(page, "Turn it")
        until(lambda: watcher.get("status")["cameras"][0]["size"] == [640, 360])
        expect(page.get_by_alt_text("Live view")).to_have_js_property("naturalWidth", 640)
        look(page, "setup-picture")
        press(page, "It is upright")

        page.get_by_label("Whose phone").fill("Anna")
        page.get_by_text("Use another server").click()
        page.get_by_label("Your own ntfy server").fill(f"http://127.0.0.1:{ntfy.port}")
        press(page, "Add the phone")
        png = base64.b64decode(page.locator(".qr").get_attribute("src").partition(",")[2])
        link = cv2.QRCodeDetectorAruco().detectAndDecode(cv2.imdecode(np.frombuffer(png, np.uint8), 0))[0]
        topic = page.locator("code").inner_text()
        assert link == f"ntfy://127.0.0.1:{ntfy.port}/{topic}?secure=false"

        def titles():
            lines = requests.get(
                f"http://127.0.0.1:{ntfy.port}/{topic}/json?poll=1", timeout=9
            ).text.splitlines()
            return [json.loads(line)["title"] for line in lines]

        press(page, "Ring Anna")
        expect(page.locator("#toast")).to_contain_text("should ring")
        look(page, "setup-phone")
        assert titles() == ["Betimes test"]
        press(page, "Done")
        scene.play(fall)
        until(lambda: "Fall: Lounge" in titles())

        go(page, "Settings")
        page.get_by_text("Name, kinds, sensitivity and hours").click()
        page.get_by_label("Sensitivity to fall").select_option("0.65")
        page.get_by_label("Hours for fall").fill("22:00-06:00; sun")
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text("saved and in use")
        page.get_by_text("Name, kinds, sensitivity and hours").click()
        page.get_by_text("Cameras and hours").click()
        look(page, "settings")
        shown = (
            page.content()
            + json.dumps([watcher.get(path) for path in ("settings", "status", "trail")])
            + watcher.log
        )
    assert PASSWORD not in shown and topic not in shown
    (camera,) = tomllib.loads((file := servers.folder / "site.toml").read_text())["cameras"]
    assert (camera["source"], camera["rotate"]) == (f"rtsp://127.0.0.1:{video.port}/w640", 90)
    assert camera["behaviours"] == {"fall": {"sensitivity": 0.65, "hours": ["22:00-06:00", "sun"]}}
    assert file.stat().st_mode & 0o777 == 0o600
