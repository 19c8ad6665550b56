"""The live page in a real browser."""

import contextlib
import importlib.util
import re
import shutil

import pytest

from support.system import HANG_SECONDS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_viser = pytest.mark.skipif(
    importlib.util.find_spec("viser") is None, reason="the viewer extra is not installed"
)
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Without a graphics card a frame is costly, so the page draws two a second, unless `eager`.
_FEW_FRAMES = """
const request = window.requestAnimationFrame.bind(window);
window.requestAnimationFrame = (then) =>
  request((time) => (window.eager ? then(time) : setTimeout(() => request(then), 500)));
"""
_NO_PICTURE = """
for (const name of ["drawElements", "drawArrays", "drawElementsInstanced", "clear"])
  WebGL2RenderingContext.prototype[name] = () => {};
"""


def address(system):
    system.wait_for_output("Live view: ")
    return re.search(r"Live view: (\S+)", system.output)[1]


@contextlib.contextmanager
def opened(url, width=700, height=600, picture=True):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * HANG_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * HANG_SECONDS)
        page.add_init_script(_FEW_FRAMES + _NO_PICTURE * (not picture))
        page.goto(url)
        yield page
