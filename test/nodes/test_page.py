"""The live view, as a person in a browser meets it."""

import io
import os
import re
import signal
import threading

import numpy as np
import pytest

from support.browser import OWN_PORT, address, another_view, needs_chromium, needs_viser, opened
from support.paths import needs_ros
from support.rig import lab
from support.system import HANG_SECONDS, private_domain, up, wait_for

pytestmark = [needs_ros, needs_viser, needs_chromium]


def says(page, text):
    page.get_by_text(text).first.wait_for()


def press(page, name):
    page.get_by_role("button", name=name).dispatch_event("click")


def swipe(page, places):
    screen = page.context.new_cdp_session(page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    for number, (x, y) in enumerate(places):
        kind, points = "touchMove" if number else "touchStart", [{"x": x, "y": y}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def far_half(page, width, height):
    """Wait until the whole table is in sight, and return the middle of its tinted half."""
    from PIL import Image

    def uncovered(x, y):
        return page.evaluate(f"document.elementFromPoint({x}, {y})?.tagName") == "CANVAS"

    def in_sight():
        page.wait_for_timeout(500)
        pixels = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)
        canvas = page.locator("canvas[data-engine]").bounding_box()
        red, green, blue = pixels[: int(canvas["height"]), : int(canvas["width"])].T
        columns, rows = np.nonzero((red > green + 4) & (blue > red + 4) & (green > 170))
        if len(rows) < 500:
            return False
        left, right, bottom = columns.min(), columns.max(), rows.max()
        middle[:] = columns.mean(), rows.mean()
        near_goal = 2 * left - right
        return uncovered(right + 10, bottom) and uncovered(near_goal - 10, bottom)

    middle = []
    page.evaluate("sessionStorage.picture = true")
    page.set_viewport_size({"width": width, "height": height})
    page.reload()
    says(page, "following the policy")
    page.add_style_tag(content=".mantine-Notification-root { display: none }")
    wait_for(in_sight)
    return middle


def test_a_browser_watches_controls_and_plays_the_simulation():
    from geometry_msgs.msg import PointStamped
    from std_msgs.msg import String

    from airhockey_policy import topics
    from airhockey_policy.ros import wire
    from airhockey_policy.ros.client import connect

    arguments = "viewer:=true", "count:=0", "serve:=false", "blackout_ms:=600", OWN_PORT
    with (
        private_domain() as domain,
        up(domain, "sim", "model:=k0", *arguments) as system,
        opened(url := address(system)) as page,
        connect("/airhockey", domain) as client,
    ):
        assert url.startswith("http://127.0.0.1:")
        says(page, "active: following the policy")
        assert page.title() == "Air hockey"
        says(page, re.compile(r"puck.*as\sseen.*mallet"))
        press(page, "Fire a shot")
        says(page, re.compile(r"k0 Saved \d of 1"))
        says(page, "64 channels")
        page.get_by_label("Model").dispatch_event("click")
        page.get_by_role("option", name="kalman").dispatch_event("click")
        says(page, "kalman Saved 0 of 0")
        says(page, re.compile(r"k0 Saved \d of 1"))

        blackouts, box = [], page.locator("input.mantine-NumberInput-input").first

        def note(message):
            blackouts.append(topics.decode(message.data)["blackout_ms"])

        client.node.create_subscription(String, "tracker/settings", note, wire.LATCHED)
        assert client.spin(HANG_SECONDS, lambda: blackouts)
        client.set_parameter("tracker", "blackout_ms", 2000.0)
        page.wait_for_function("box => box.value == 2000", arg=box.element_handle())
        box.focus()
        box.blur()
        press(page, "Stop the arm")
        says(page, "Why: mallet/stop was called. airhockey arm resumes.")
        press(page, "Fire a shot")
        says(page, "fire was refused")
        client.trigger("mallet/arm")
        page.get_by_text("fire was refused").wait_for(state="detached")
        assert box.input_value() == "2000"
        box.select_text()
        box.evaluate("() => [...'250'].forEach(d => document.execCommand('insertText', false, d))")
        assert client.spin(HANG_SECONDS, lambda: 250 in blackouts)
        assert blackouts == [600, 2000, 250]

        far_half(page, 700, 400)
        x, y = far_half(page, 390, 760)
        led = []
        client.node.create_subscription(PointStamped, topics.OPPONENT, led.append, wire.BUFFERED)
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 15, y + 10, steps=3)
        says(page, "robot 0 : 0 you")
        page.mouse.up()
        assert client.spin(HANG_SECONDS, lambda: led and led[-1].point.y < -0.03)
        swipe(page, [(x, y - rise) for rise in (0, 8, 16, 20)])
        assert client.spin(HANG_SECONDS, lambda: led[-1].point.y > 0.1)
        system.popen.send_signal(signal.SIGINT)
        says(page, "Nothing here is live any more")
        assert "following the policy" not in page.inner_text("body")
        system.wait()
        with another_view(url, "next"):
            says(page, "next Saved 0 of 0")
            assert not page.get_by_text("No connection").is_visible()


@pytest.mark.parametrize("mode", ["robot", "hil"])
def test_with_a_real_arm_the_page_stops_it_offers_no_game_and_admits_a_lost_link(tmp_path, mode):
    with lab(tmp_path, "calibration:=identity", "viewer:=true", OWN_PORT, mode=mode) as rig:
        if mode == "hil":
            rig.puck = lambda: None
        rig.wait(lambda: "Live view: " in rig.system.output)
        ready, armed, failures = threading.Event(), threading.Event(), []

        def browse():
            try:
                with opened(address(rig.system)) as page:
                    says(page, "Arm disarmed")
                    assert not re.search("Fire a shot|To play|Play", page.inner_text("body"))
                    ready.set()
                    armed.wait()
                    press(page, "Stop the arm")
                    says(page, re.compile("Why: .*airhockey arm resumes"))
                    os.kill(rig.system.nodes()["viewer"], signal.SIGKILL)
                    says(page, "No connection: the run has ended")
                    press(page, "Collapse panel area")
                    page.locator("#airhockey-pulse").wait_for(state="detached")
                    with another_view(address(rig.system), "stranger"):
                        says(page, "Another run has this address now")
                    says(page, "Nothing here is live any more")
                    page.wait_for_timeout(1500)  # The page looks at its pulse once a second.
                    assert page.get_by_text("The arm's state is not known here").is_visible()
            except Exception as error:
                failures.append(error)

        (browser := threading.Thread(target=browse, daemon=True)).start()
        rig.wait(lambda: ready.is_set() or failures)
        rig.arm()
        armed.set()
        rig.wait(lambda: not browser.is_alive())
        assert (failures, rig.state.startswith("stopped")) == ([], True)
