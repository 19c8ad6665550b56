"""The live page in a real browser, before a run that the test plays itself."""

import io
import socket

import numpy as np
import pytest

from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.rules.calls import GameEnd, GameStart
from airhockey_policy.rules.game import End, Rally
from airhockey_policy.rules.scoreboard import Scoreboard
from airhockey_policy.tools import solids
from airhockey_policy.world import load_setup
from support.browser import PHONE, chromium, needs_chromium, painted, press, says, swipe, tab
from support.live_view import Cable, Run
from support.system import wait_for

pytestmark = needs_chromium
UNSTOPPED = "The stop has not arrived"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def in_sight(element):
    """Whether it is on the screen, with nothing over its middle."""
    return element.evaluate("""element => {
        const { x, y, width, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")


def font_size(element):
    return element.evaluate("element => parseFloat(getComputedStyle(element).fontSize)")


def test_a_stop_outlasts_a_cut_link_and_a_folded_panel_hides_nothing(browser):
    with Run() as run, Cable(run.port) as cable, tab(browser, cable.url, **PHONE) as page:
        says(page, "No puck")
        assert not page.get_by_label("Model").is_visible()
        cable.port = None
        press(page, "Stop the arm")  # Before the page can know of the cut.
        notice, banner = says(page, UNSTOPPED), says(page, "No connection")
        assert all(map(in_sight, [notice, banner, says(page, "Stop the arm")]))
        assert (font_size(notice) >= 24, run.granted) == (True, [])
        says(page, "stop --namespace /lab")
        run.refusals["stop"], cable.port = "nothing offers mallet/stop", run.port
        says(page, "The arm may still move: nothing offers mallet/stop")
        page.reload()
        says(page, UNSTOPPED)
        run.refusals.clear()
        notice.wait_for(state="hidden")
        assert set(run.granted) == {("stop", None)}


def test_a_run_that_vanished_is_neither_replaced_nor_its_stop_given_to_the_next(browser):
    with (
        Run() as run,
        Run(model="stranger") as other,
        Cable(run.port) as cable,
        tab(browser, cable.url) as page,
    ):
        says(page, "following the policy")
        cable.port = other.port
        says(page, "The arm's state is not known here")
        press(page, "Stop the arm")
        says(page, "The arm may still move: another run has this address now")
        assert not {"stranger", "following"} & set(page.inner_text("body").split())
        press(page, "Watch that run")
        says(page, "stranger")
        assert (says(page, UNSTOPPED).is_visible(), run.granted, other.granted) == (True, [], [])
        press(page, "Give up")
        press(page, "Stop the arm")
        wait_for(lambda: other.granted == [("stop", None)])


def test_the_page_keeps_asking_for_the_next_run_however_long_that_takes(browser):
    with Run() as first, Cable(first.port) as cable, tab(browser, cable.url) as page:
        says(page, "following the policy")
        first.view.ended = True
        says(page, "Nothing here is live any more")
        assert "following the policy" not in page.inner_text("body")
        page.evaluate("""() => {
            const wait = setTimeout;
            window.pauses = [];
            window.setTimeout = (then, ms) => (pauses.push(ms), wait(then, 1));
        }""")
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            cable.port = deaf.getsockname()[1]
            wait_for(lambda: page.evaluate("pauses.length") > 30)
        assert max(page.evaluate("pauses")) <= 500
        with Run(setup=load_setup("ur5e"), model="next") as second:
            cable.port = second.port
            says(page, "next")
            says(page, "ur5e")


def test_a_box_sends_a_whole_number_and_always_ends_on_the_true_value(browser):
    from playwright.sync_api import expect

    with Run() as run, tab(browser, run.url) as page:
        box = page.get_by_role("spinbutton", name="Blackout")
        expect(box).to_have_value("600")
        for typed in ("", "e", "-"):
            box.fill("")
            box.press_sequentially(typed)
            box.blur()
            expect(box).to_have_value("600")
        box.select_text()
        box.press_sequentially("250", delay=120)
        box.press("Enter")
        wait_for(lambda: run.granted)
        run.view.settings["tracker"]["blackout_ms"] = 2000.5
        expect(box).to_have_value("2000.5")
        run.refusals["blackout_ms"] = "<b>too long</b>"
        box.fill("99999")
        box.blur()
        says(page, "blackout_ms was not accepted: <b>too long</b>")
        expect(box).to_have_value("2000.5")
        assert run.granted == [("blackout_ms", 250)]
        assert not page.get_by_role("spinbutton", name="Noise").is_visible()
        says(page, "More settings").click()
        page.get_by_label("Keep serving").click()
        wait_for(lambda: run.granted[-1] == ("serve", False))


def test_no_other_page_can_frame_it_and_its_address_cannot_send_it_elsewhere(browser):
    with Run() as run, Run() as other, tab(browser, "about:blank") as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda socket: asked.append(socket.url))
        page.goto(f"{run.url}/?websocket=ws://127.0.0.1:{other.port}")
        says(page, "following the policy")
        assert all(url.startswith(f"{run.url}/") for url in asked)
        page.goto(f"{other.url}/a-page-of-another-origin")
        page.set_content(f'<iframe src="{run.url}"></iframe>')
        assert f"{run.url}/" in asked
        assert page.frames[1].get_by_text("Stop the arm").count() == 0


def test_beyond_this_machine_the_controls_need_the_printed_token(browser):
    with Run(host="0.0.0.0") as run, tab(browser, run.url) as page:
        says(page, "Watching only")
        press(page, "Stop the arm")
        says(page, "The arm may still move: the controls need the whole address")
        assert (run.granted, "token" in run.page.address) == ([], False)
        page.goto(f"{run.url}/#{run.page.invitation.partition('#')[2]}")
        page.get_by_text(UNSTOPPED).wait_for(state="hidden")
        press(page, "Fire a shot")
        wait_for(lambda: run.granted[-1] == ("fire", None))
        assert ("stop", None) in run.granted


@pytest.mark.parametrize("name", ["challenge", "tabletop"])
def test_on_a_phone_a_game_fills_the_screen_and_the_camera_stays_still(browser, name):
    table = (setup := load_setup(name)).table
    with Run(setup=setup) as run, tab(browser, run.url, **PHONE) as page:
        watching = painted(page, solids.SURFACE)
        press(page, "Play the robot")
        wait_for(lambda: len(run.granted) == 2)
        assert run.granted == [("play", "game"), ("lead", (-table.home[0], 0))]
        run.view.far_mallet = run.granted[1][1]
        mallet = painted(page, solids.OPPONENT).mean(0)
        surface = painted(page, solids.SURFACE)
        (left, top), (right, bottom) = surface.min(0), surface.max(0)
        assert (right - left > 260, bottom - top > 480, len(surface) > len(watching)) == (True,) * 3
        assert mallet == pytest.approx([PHONE["width"] / 2, bottom], abs=55)
        # From the rim, across the robot's half, to our left corner.
        swipe(page, [(right + 20, bottom - 99), (200, top + 50), (left + 40, bottom - 40)])
        wait_for(lambda: run.granted[-1][1][1] < -0.6 * table.half_width)
        assert run.granted[-1][1][0] > 0.8 * table.half_length
        page.mouse.wheel(0, 300)
        run.view.seen = 0, 0
        painted(page, solids.SEEN)
        after = painted(page, solids.SURFACE)
        assert np.array_equal([after.min(0), after.max(0)], [(left, top), (right, bottom)])
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_score_leads_calls_are_announced_and_no_label_covers_the_table(browser):
    board = Scoreboard()

    def call(*calls):
        for each in calls:
            board.add(each)
        run.view.show_calls(board)

    with Run(far_mallet=(0.8, 0.0)) as run, tab(browser, run.url) as page:
        says(page, "0 of 0")
        call(GameStart(), Rally(End.GOAL_AGAINST, 1.0, 1))
        score = says(page, "0 : 1")
        says(page, "You score")
        call(Rally(End.FAULT, 15.0, 0))
        says(page, "The robot's fault")
        says(page, "Faults 1 : 0")
        run.view.blackout = True
        label = says(page, "BLACKOUT")
        box = label.bounding_box()
        assert box["y"] + box["height"] < painted(page, solids.DARK_SURFACE)[:, 1].min()
        assert score.bounding_box()["y"] < box["y"]
        assert font_size(score) > 2 * font_size(label)
        call(GameEnd())
        run.view.state = ArmStatus("stopped: <img src=x>")
        says(page, "Why: <img src=x>")
        says(page, "robot 0 : 1")


def test_the_cameras_picture_is_shown_only_while_it_is_live(browser):
    from PIL import Image

    Image.new("RGB", (64, 48)).save(jpeg := io.BytesIO(), "JPEG")
    with Run() as run, tab(browser, run.url) as page:
        picture = page.get_by_alt_text("The camera's picture")
        run.page.show_camera(jpeg.getvalue())
        wait_for(lambda: picture.evaluate("picture => picture.naturalWidth") == 64)
        run.page.show_camera(b"")
        says(page, "No picture from the camera")
        assert not picture.is_visible()
