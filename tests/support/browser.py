"""A page in Chromium, which fails its test on any script error or outside request."""

import os
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.conftest import require
from tests.support.rig import find_program

SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 740}}
expect.set_options(timeout=30_000)


@contextmanager
def new_page(size="phone"):
    require(chromium := find_program("chromium"), "needs chromium on the path")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page(
            viewport=SIZES[size]
        )
        faults, own = [], ("http://127.0.0.1:", "blob:http://127.0.0.1:", "data:", "file:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert faults == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()


def look(page, name):
    """Nothing runs off a phone's screen. BETIMES_SCREENSHOTS names a folder for pictures of each page."""
    before = page.viewport_size
    for size, viewport in SIZES.items():
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], name
        if folder := os.environ.get("BETIMES_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{size}-{name}.png", full_page=True)
    page.set_viewport_size(before)
