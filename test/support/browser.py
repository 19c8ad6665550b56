"""Pages in a real browser."""

import contextlib
import importlib.util
import io
import re
import shutil

import numpy as np
import pytest

from support.system import HANG_SECONDS, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(
    not (CHROMIUM and importlib.util.find_spec("playwright")),
    reason="chromium is not on the PATH, or playwright is not installed",
)
# A tab connects to whoever has its port next, and other tests' runs take the default one.
OWN_PORT = "viewer_port:=18080"
PHONE = {"width": 390, "height": 760}
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_FLAGS += ["--disable-gpu"]
# The tests share the processor with the browser, so it paints five times a second.
_SELDOM = "window.requestAnimationFrame = (then) => setTimeout(then, 200)"


def address(system):
    system.wait_for_output("Live view: ")
    return re.search(r"Live view: (\S+)", system.output)[1]


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * HANG_SECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)


@contextlib.contextmanager
def tab(browser, url, width=900, height=600):
    """No script of the page may fail."""
    with browser.new_page(viewport={"width": width, "height": height}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(1000 * HANG_SECONDS)
        page.add_init_script(_SELDOM)
        page.goto(url)
        try:
            yield page
        except Exception as error:
            raise AssertionError(f"the page says {page.inner_text('body')!r}") from error
        assert errors == []


@contextlib.contextmanager
def opened(url, width=700, height=600):
    with chromium() as browser, tab(browser, url, width, height) as page:
        yield page


def says(page, text):
    found = page.get_by_text(text).locator("visible=true").first
    found.wait_for()
    return found


def press(page, name):
    page.get_by_role("button", name=name).click()


def swipe(page, places):
    screen = page.context.new_cdp_session(page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    for number, (x, y) in enumerate(places):
        kind, points = "touchMove" if number else "touchStart", [{"x": float(x), "y": float(y)}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def painted(page, colour):
    """Wait until the stage shows that colour, and return the pixels that have it, as (x, y)."""
    from PIL import Image

    def look():
        box = page.locator("#stage").bounding_box()
        pixels = np.array(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"))
        found[:] = [np.argwhere((pixels == colour).all(2))[:, ::-1] + (box["x"], box["y"])]
        return len(found[0]) > 20

    found = []
    wait_for(look)
    return found[0]
