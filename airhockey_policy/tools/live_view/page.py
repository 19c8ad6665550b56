"""The live page: its server, its read-outs and its controls."""

from __future__ import annotations

import base64
import contextlib
import io
import math
import secrets
import socket
import time
from collections import deque
from dataclasses import replace
from html import escape
from importlib import resources
from typing import Any, NamedTuple

import viser

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Value
from airhockey_policy.policy.activity import DEFEND, GAME
from airhockey_policy.policy.catalogue import robot_choices
from airhockey_policy.policy.levels import HARD, LEVELS
from airhockey_policy.table.geometry import Point
from airhockey_policy.tools.live_view.keystrokes import Typing
from airhockey_policy.tools.live_view.origins import own_page_only
from airhockey_policy.tools.live_view.readout import block, memory_grid, readout
from airhockey_policy.tools.live_view.table_3d import Table3D
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.world import Setup

STOP = "stop"
FIRE = "fire"
_PANEL_INTERVAL = 0.1
_PANEL_WIDTH = 280
# A control is left alone for this long after it was sent, while the node takes its value.
_SETTLING = 1.0
# A number is sent once it has stood for this long, so that 250 is not also 2 and 25.
_TYPING = 1.2
_LAST_DELIVERY = 0.2
# After this, page.js lets a tab follow the next run on the port.
_RELEASE_TAB = 'delete document.getElementById("airhockey-lost").dataset.run'


class Request(NamedTuple):
    """A parameter for the node `receiver`, or without a name, `STOP` or `FIRE`."""

    receiver: str
    name: str = ""
    value: Value = ""


class Page:
    """Browsers' threads only queue what they ask for. The node's thread does everything else."""

    def __init__(self, host: str, port: int, setup: Setup) -> None:
        _check_host(host)
        self.requests: deque[Request] = deque(maxlen=100)
        self.far_targets: deque[Point] = deque(maxlen=1)
        # viser prints a banner. The node prints ours.
        with own_page_only(host), contextlib.redirect_stdout(io.StringIO()):
            self._server = viser.ViserServer(host, port, label="Air hockey", verbose=False)
        self.address = f"http://{f'[{host}]' if ':' in host else host}:{self._server.get_port()}"
        self._stage = Table3D(self._server, self.far_targets.append)
        self._touched = self._panel_shown = 0.0
        self._typing, self._view = Typing(_TYPING), View(setup)
        self._refused_in: object = None
        gui = self._server.gui
        gui.configure_theme(show_share_button=False, show_logo=False, control_width="medium")
        gui.main_panel.dock_right()
        gui.main_panel.set_width(_PANEL_WIDTH)
        gui.main_panel.expand()  # A folded panel would not run the script, which tells runs apart.
        run = f'const run = "{secrets.token_hex(8)}";\n'
        script = resources.files(__package__).joinpath("page.js").read_text()
        self._script = gui.add_html(_running(run + script))
        gui.add_button("Stop the arm", color="red").on_click(self._asking(STOP))
        self._readout, self._refusal = gui.add_html(""), gui.add_html("")
        self._camera = gui.add_html("")
        self._controls: dict[tuple[str, str], Any] = {
            ("tracker", "blackout_ms"): gui.add_slider("Blackout, ms", 0, 1000, 10, 0),
            ("tracker", "noise_mm"): gui.add_slider("Noise, mm", 0.0, 20.0, 0.5, 0.0),
            ("policy", "model"): gui.add_dropdown("Model", robot_choices()),
            ("policy", "play"): gui.add_dropdown("Play", (DEFEND, GAME), visible=False),
            ("policy", "level"): gui.add_dropdown("Level", tuple(LEVELS), initial_value=HARD),
            ("simulator", "serve"): gui.add_checkbox("Keep serving", True, visible=False),
        }
        for (node, name), control in self._controls.items():
            control.on_update(self._asking(node, name))
        self._fire = gui.add_button("Fire a shot", visible=False)
        self._fire.on_click(self._asking(FIRE))
        self._memory, self._pulse = gui.add_html(""), gui.add_html("")
        self._server.on_client_connect(self._forget_refusal)

    @property
    def browsers(self) -> int:
        return len(self._server.get_clients())

    def take_requests(self) -> list[Request]:
        now = time.monotonic()
        for (node, name), value in self._typing.finished(now):
            self._touched = now
            # Leaving a box rounds what it shows, which is nobody's wish.
            current = self._view.settings.get(node, {}).get(name, math.nan)
            if value != round(current, self._controls[node, name].precision):
                self.requests.append(Request(node, name, value))
        return [self.requests.popleft() for _ in range(len(self.requests))]

    def show(self, view: View) -> None:
        now, self._view = time.monotonic(), view
        with self._server.atomic():
            self._stage.show(view)
            self._readout.content = readout(view)
            if now - self._panel_shown > _PANEL_INTERVAL or view.ended:
                self._panel_shown, pulse = now, "ended" if view.ended else int(now)
                self._memory.content = memory_grid(view.memory)
                self._pulse.content = f'<i id="airhockey-pulse" data-pulse="{pulse}"></i>'
                idle = not self._typing.pending and now - self._touched > _SETTLING
                self._show_controls(view, follow=idle)
                if self._situation() != self._refused_in:
                    self._forget_refusal()

    def show_camera(self, jpeg: bytes) -> None:
        """With no bytes, say that there is none, so that an old picture does not pass for live."""
        source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
        picture = f'<img alt="The camera\'s picture" style="width:100%" src="{source}">'
        self._camera.content = block(picture if jpeg else "No picture from the camera")

    def answer(self, request: Request, refusal: str) -> None:
        """A refusal stands until the next answer, a new tab, or a change of state or settings."""
        text = f"{request.name or request.receiver} was refused: {refusal}"
        self._refusal.content = block(escape(text), "color:#b91c1c") if refusal else ""
        self._refused_in = self._situation()

    def close(self) -> None:
        if self.browsers:
            self.show(replace(self._view, ended=True, live=False, blackout=False))
            self._script.content = _running(_RELEASE_TAB)
            self._server.flush()
            time.sleep(_LAST_DELIVERY)
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _situation(self) -> object:
        view = self._view
        return view.state.state, bool(view.far_mallet), dict(view.settings)

    def _forget_refusal(self, _: object = None) -> None:
        self._refusal.content = ""

    def _asking(self, receiver: str, name: str = "") -> Any:
        async def ask(event: Any) -> None:
            if event.client is None or not event.target.visible:
                return  # Our own update, or a control that is not on offer.
            value, now = event.target.value, time.monotonic()
            if receiver == "tracker":
                self._typing.type((receiver, name), value, now)
            elif name != "model" or value in robot_choices():
                self._touched = now
                self.requests.append(Request(receiver, name, value))

        return ask

    def _show_controls(self, view: View, follow: bool) -> None:
        # A page without a password must not set a real arm striking at resting pucks.
        for key in (("simulator", "serve"), ("policy", "play")):
            self._fire.visible = self._controls[key].visible = view.simulated
        for (node, name), control in self._controls.items():
            value = view.settings.get(node, {}).get(name)
            if follow and value is not None and value != control.value:
                if name == "model":
                    control.options = list(dict.fromkeys([*robot_choices(), value]))
                elif node == "tracker":  # A box clamps what it holds when it is left.
                    control.max = max(control.max, math.ceil(value))
                control.value = value


def _running(script: str) -> str:
    """A browser ignores an inserted script element, but runs the handler of a broken image."""
    return f'<img hidden src="data:," onerror="{escape(script)}">'


def _check_host(host: str) -> None:
    """On an address that is not ours, viser would try a thousand ports and then hang."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as probe:
            probe.bind(address)
    except (OSError, UnicodeError) as error:
        raise AirHockeyError(f"cannot listen on viewer_host {host!r}: {error}") from None
