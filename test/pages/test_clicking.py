"""The page on which a person clicks the table's corners, in a real browser."""

import re
import subprocess
import sys
import threading
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import pytest

from airhockey_policy.tools.clicking.server import ClickingPage
from airhockey_policy.tracking.calibration_fit import read_points
from support import films
from support.browser import needs_chromium, opened
from support.system import HANG_SECONDS

_ON_SCREEN = """([x, y]) => {
  const point = new DOMPoint(x, y).matrixTransform(document.getElementById("stage").getScreenCTM());
  return [point.x, point.y];
}"""


def drawn(page, selector):
    points = page.locator(selector).first.get_attribute("points")
    return np.array([pair.split(",") for pair in points.split()], float)


@needs_chromium
def test_clicks_draw_the_table_and_the_puck_and_only_then_can_be_saved(tmp_path):
    from playwright.sync_api import expect

    frames, pucks = films.play()
    film, output = films.video(tmp_path / "play.mp4", frames[::2]), tmp_path / "camera.json"
    command = [sys.executable, "-m", "airhockey_policy", "calibrate", "--footage", film]
    process = subprocess.Popen([*command, "--output", output], stdout=subprocess.PIPE, text=True)
    corners = films.pixels_of(films.LANDMARKS)
    try:
        url = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
        with opened(url, 900, 700) as page:
            expect(page.get_by_role("heading")).to_contain_text("a corner at the robot's end")
            slipped = np.add(corners[5], (30, 0)).tolist()
            for pixel in [*corners[[1, 0, 2, 3, 4]].tolist(), slipped]:
                page.mouse.click(*page.evaluate(_ON_SCREEN, pixel))
            expect(page.get_by_role("status")).to_contain_text("mm off")
            expect(page.get_by_role("button", name="Save")).to_be_disabled()
            page.mouse.down()
            page.mouse.move(*page.evaluate(_ON_SCREEN, corners[5].tolist()))
            page.mouse.up()
            expect(page.get_by_role("status")).to_contain_text("The puck is of hue")
            assert drawn(page, "#outline polyline")[0] == pytest.approx(corners[0], abs=1)
            ring = drawn(page, "#puck")[1:].mean(0)
            assert np.linalg.norm(films.pixels_of(pucks[2:]) - ring, axis=1).min() < 1.5
            assert not output.exists()
            page.get_by_role("button", name="Save").click()
            expect(page.get_by_role("heading")).to_have_text("Done")
        assert process.wait(HANG_SECONDS) == 0
    finally:
        process.kill()
        process.communicate()
    assert output.exists()
    pixels, places = read_points(tmp_path / "camera.points.csv", "camera")
    assert pixels == pytest.approx(films.pixels_of(places), abs=1)


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [("/", None, 404), ("/accept", b"[]", 404), ("fit", b"[[1, 2]]", 400), ("fit", b"{", 400)],
)
def test_the_page_is_for_this_machine_and_for_those_who_have_its_address(name, content, status):
    with ClickingPage(films.frame(None), films.SIZE, judge=None) as page:
        assert page.socket.getsockname()[0] == "127.0.0.1"
        threading.Thread(target=page.handle_request).start()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            direct.open(urllib.parse.urljoin(page.address, name), content, HANG_SECONDS)
