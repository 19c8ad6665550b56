"""The live page in a real browser."""

import contextlib
import importlib.util
import re
import shutil
import socket
from urllib.parse import urlsplit

import pytest

from airhockey_policy.world import CHALLENGE
from support.system import HANG_SECONDS, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_viser = pytest.mark.skipif(
    importlib.util.find_spec("viser") is None, reason="the viewer extra is not installed"
)
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")
# A tab connects to whoever has its port next, and other tests' runs take the default one.
OWN_PORT = "viewer_port:=18080"
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Without a graphics card a frame is costly. So none is drawn unless a `picture` is wanted.
_NO_PICTURE = """
if (!sessionStorage.picture) {
  const request = window.requestAnimationFrame.bind(window);
  window.requestAnimationFrame = (then) => request(() => setTimeout(() => request(then), 300));
  for (const name of ["drawElements", "drawArrays", "drawElementsInstanced", "clear"])
    WebGL2RenderingContext.prototype[name] = () => {};
}
"""


def address(system):
    system.wait_for_output("Live view: ")
    return re.search(r"Live view: (\S+)", system.output)[1]


@contextlib.contextmanager
def another_view(url, model):
    """The view of another run, which takes the port of one that has gone."""
    from airhockey_policy.tools.live_view.page import Page
    from airhockey_policy.tools.live_view.view import View

    def free():
        with socket.socket() as probe:
            return probe.connect_ex((host, port)) != 0

    host, port = urlsplit(url).hostname, urlsplit(url).port
    wait_for(free)
    with contextlib.closing(Page(host, port, CHALLENGE)) as view:
        assert view.address == url
        view.show(View(CHALLENGE, model=model))
        yield


@contextlib.contextmanager
def opened(url, width=700, height=600):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * HANG_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * HANG_SECONDS)
        page.add_init_script(_NO_PICTURE)
        page.goto(url)
        try:
            yield page
        except Exception as error:
            raise AssertionError(f"the page says {page.inner_text('body')!r}") from error
