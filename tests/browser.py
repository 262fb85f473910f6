"""Headless Chromium for local pages. As a script, it photographs the top of one: PAGE PICTURE."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

CHROMIUM = shutil.which("chromium")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE) as browser:
        yield browser


def photograph(source, picture, width=1100):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.goto(Path(source).resolve().as_uri())
        table = page.locator(".ranking").bounding_box()
        page.screenshot(
            path=picture, clip={"x": 0, "y": 0, "width": width, "height": table["y"] + table["height"] + 16}
        )


if __name__ == "__main__":
    photograph(*sys.argv[1:])
