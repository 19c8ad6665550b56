"""The live view of a whole system, as a person in a browser meets it."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from airhockey_policy.tools import solids
from support.browser import OWN_PORT, address, needs_chromium, opened, painted, press, says, swipe
from support.live_view import Cable, Run
from support.paths import needs_ros
from support.rig import lab
from support.system import HANG_SECONDS, Process, private_domain, up, wait_for

pytestmark = [needs_ros, needs_chromium]


def row(page, name, text):
    page.locator(f"dt:text-is('{name}') + dd", has_text=text).wait_for()


def test_a_browser_watches_controls_and_plays_the_simulation():
    from geometry_msgs.msg import PointStamped

    from airhockey_policy import topics
    from airhockey_policy.ros import wire
    from airhockey_policy.ros.client import connect

    arguments = "viewer:=true", "count:=0", "serve:=false", "blackout_ms:=600", "namespace:=lab"
    with (
        private_domain() as domain,
        up(domain, "sim", "model:=k0", OWN_PORT, *arguments) as system,
        opened(url := address(system), width=900) as page,
        connect("/lab", domain) as client,
    ):
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+", url)
        says(page, "active: following the policy")
        assert page.title() == "Air hockey"
        says(page, re.compile(r"puck.*as seen.*iiwa14"))
        press(page, "Fire a shot")
        row(page, "k0", re.compile(r"Saved \d of 1"))
        says(page, "64 channels")
        page.get_by_label("Model").select_option("kalman")
        row(page, "kalman", "Saved 0 of 0")
        row(page, "k0", re.compile(r"Saved \d of 1"))

        box = page.get_by_role("spinbutton", name="Blackout")
        client.set_parameter("tracker", "blackout_ms", 2000.0)
        wait_for(lambda: box.input_value() == "2000")
        box.fill("250")
        press(page, "Stop the arm")
        says(page, "Why: mallet/stop was called.")
        press(page, "Fire a shot")
        says(page, "fire was not accepted")
        wait_for(lambda: client.get_parameters("tracker", ["blackout_ms"]) == {"blackout_ms": 250})
        command = page.inner_text("#banner code")
        system.wait_for_output(f"(`{command}` resumes)")
        with private_domain() as usual, Process(["sh", "-c", command], usual) as terminal:
            assert terminal.wait() == 0
        page.get_by_text("fire was not accepted").wait_for(state="hidden")

        led = []
        client.node.create_subscription(PointStamped, topics.OPPONENT, led.append, wire.BUFFERED)
        page.mouse.move(*painted(page, solids.THEIR_MARKINGS).mean(0))
        page.mouse.down()
        says(page, "0 : 0")
        x, y = painted(page, solids.THEIR_MARKINGS).mean(0)
        page.mouse.move(x - 80, y, steps=3)
        page.mouse.up()
        assert client.spin(HANG_SECONDS, lambda: led and led[-1].point.y < -0.1)
        swipe(page, [(x + right, y) for right in (0, 40, 80)])
        assert client.spin(HANG_SECONDS, lambda: led[-1].point.y > 0.1)
        system.popen.send_signal(signal.SIGINT)
        says(page, "Nothing here is live any more")
        assert "following the policy" not in page.inner_text("body")
        system.wait()
        with Run(urlsplit(url).port, model="next"):
            row(page, "next", "Saved 0 of 0")
            assert not page.get_by_text("No connection").is_visible()


@pytest.mark.parametrize("mode", ["robot", "hil"])
def test_with_a_real_arm_the_page_stops_it_offers_no_game_and_admits_a_lost_link(tmp_path, mode):
    def browse(url):
        with Cable(port := urlsplit(url).port) as cable, opened(cable.url, width=900) as page:
            says(page, "Arm disarmed")
            says(page, "More settings").click()
            assert not re.search("Fire a shot|to play|Play", page.inner_text("body"))
            yield
            says(page, "following the policy")
            cable.port = None
            press(page, "Stop the arm")
            says(page, "The stop has not arrived")
            assert rig.state.startswith("active")
            cable.port = port
            says(page, re.compile("Why: .*airhockey.* arm resumes"))
            os.kill(rig.system.nodes()["viewer"], signal.SIGKILL)
            says(page, "The arm's state is not known here")

    with (
        lab(tmp_path, "calibration:=identity", "viewer:=true", OWN_PORT, mode=mode) as rig,
        ThreadPoolExecutor(1) as person,
    ):
        if mode == "hil":
            rig.puck = lambda: None
        rig.wait(lambda: "Live view: " in rig.system.output)
        steps = browse(address(rig.system))
        rig.wait((looked := person.submit(next, steps)).done)
        looked.result()
        rig.arm()
        rig.wait((stopped := person.submit(list, steps)).done)
        assert (stopped.result(), rig.state.startswith("stopped")) == ([], True)
