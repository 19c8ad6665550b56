"""Makes the manual's two pictures of the live page, in Chromium.

viewer.png is of a running simulation. rally.gif is of a game that is played frame by frame. A
second simulated robot moves the person's mallet there, and each shot at the robot has a blackout.
"""

import argparse
import io
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.policy.activity import ATTACKER, KEEPER
from airhockey_policy.policy.catalogue import load_attacker, load_defender
from airhockey_policy.rules.calls import GameStart
from airhockey_policy.rules.scoreboard import Scoreboard
from airhockey_policy.simulation.games import Game
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.table.geometry import PERIOD, ticks
from airhockey_policy.tools.live_view.page import Page
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import CHALLENGE

FAULTS = FaultSettings(blackout_ms=300)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
STRIDE = 2  # ticks to a frame
SIZE = {"width": 900, "height": 640}
# The picture is of the stage and the score. The panel's figures need a running system.
STYLE = "aside, #stop { display: none } body { grid-template-columns: 1fr 0 } "
STYLE += "header { grid-template-columns: 170px 1fr 170px } main { background: #111a2c }"
# Waits until the page has painted, and moves its announcement on by the time of one frame.
NEXT = """async (ms) => {
    await new Promise((then) => requestAnimationFrame(() => requestAnimationFrame(then)));
    for (const call of document.getAnimations()) {
        call.playbackRate = 0;
        call.currentTime += ms;
    }
}"""
# Lets no more frames through once the fifth shot is hidden and near.
FREEZE = """() => new Promise((frozen) => {
    const get = fetch;
    let done = false;
    window.fetch = async (...given) => {
        if (done) return new Promise(frozen);
        const reply = await get(...given), frame = await reply.clone().json();
        const near = frame.shapes?.some(({ name, centre }) => name === "puck" && centre[0] < -0.1);
        done = frame.blackout && near && parseInt(frame.score.figures) >= 4;
        return reply;
    };
})"""


def views(seed, start, seconds):
    def robot(model, faults):
        keeper, attacker = load_defender(model, CHALLENGE), load_attacker(ATTACKER)
        return SimulatedRobot(keeper, CHALLENGE, faults, seed, attacker=attacker)

    game, board = Game(ours := robot(KEEPER, FAULTS), robot("kalman", None), seed), Scoreboard()
    board.add(GameStart())
    view = View(CHALLENGE, live=True, model=KEEPER, state=ArmStatus("active"))
    view.settings = {"simulator": {"arm": "sim", "puck": "sim"}}
    for tick in range(ticks(1000 * (start + seconds))):
        game.tick()
        for rally in game.players.score.rallies[len(board.games[0].rallies) :]:
            board.add(rally)
        view.show_calls(board)
        now = game.moment()
        view.truth, view.seen, view.far_mallet = now.puck, ours.seen, now.theirs
        view.blackout, view.target = bool(now.puck and not now.seen), ours.controller.target
        view.pose = CHALLENGE.kinematics.pose(ours.world.joints[0])
        if tick >= ticks(1000 * start) and tick % STRIDE == 0:
            yield view


def film(browser, shown):
    with closing(Page("127.0.0.1", 8090, CHALLENGE, "airhockey")) as page:
        tab = browser.new_page(viewport=SIZE, bypass_csp=True)
        tab.add_init_script("AbortSignal.timeout = () => undefined")
        tab.goto(page.address)
        tab.add_style_tag(content=STYLE)
        for view in shown:
            for _ in range(3):  # The page asks for a frame once it has taken in the one before.
                while not page.browsers:
                    time.sleep(0.002)
                page.show(view)
                time.sleep(0.01)
            tab.evaluate(NEXT, 1000 * PERIOD * STRIDE)
            yield Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
        tab.close()


def save_gif(frames, path):
    """With one palette for all frames, only what moves is stored."""
    samples = frames[:: max(len(frames) // 24, 1)]
    sheet = Image.fromarray(np.vstack([np.asarray(frame) for frame in samples]))
    palette = sheet.quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=1000 * PERIOD * STRIDE, loop=0)


def photograph(browser, path):
    words = "-m airhockey_policy up sim viewer:=true count:=0 blackout_ms:=600"
    with subprocess.Popen([sys.executable, *words.split()], stdout=subprocess.PIPE) as run:
        try:
            line = next(line for line in run.stdout if line.startswith(b"Live view: "))
            tab = browser.new_page(viewport={"width": 1100, "height": 640})
            tab.goto(line.split()[-1].decode())
            tab.evaluate(FREEZE)
            tab.screenshot(path=path)
        finally:
            run.terminate()
            run.communicate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--start", type=float, default=1.6, help="seconds into the game")
    parser.add_argument("--seconds", type=float, default=11)
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "images")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE
        )
        shown = views(options.seed, options.start, options.seconds)
        save_gif(list(film(chromium, shown)), options.output / "rally.gif")
        photograph(chromium, options.output / "viewer.png")
