"""The live page: its server, its read-outs and its controls."""

from __future__ import annotations

import contextlib
import io
import socket
import time
from collections import deque
from html import escape
from typing import Any, NamedTuple

import numpy as np
import viser

from airhockey_policy.arm.state import State
from airhockey_policy.display import scene
from airhockey_policy.display.origins import own_page_only
from airhockey_policy.display.stage import Stage
from airhockey_policy.display.view import View
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.policy.actor import MEMORY_CHANNELS
from airhockey_policy.policy.catalogue import robot_choices
from airhockey_policy.settings import Value

STOP, FIRE = "stop", "fire"
_PANEL_INTERVAL = 0.1
# A control is left alone for this long after it was touched, while the node takes its value.
_SETTLING = 1.0
_LEGEND = {"truth": scene.PUCK, "hidden": scene.HIDDEN_PUCK, "seen": scene.SEEN}
_LEGEND |= {"target": scene.TARGET}


class Request(NamedTuple):
    """A parameter for the node `receiver`, or without a name, `STOP` or `FIRE`."""

    receiver: str
    name: str = ""
    value: Value = ""


class Page:
    """Browsers' threads only append to `requests`. The node's thread does everything else."""

    def __init__(self, host: str, port: int) -> None:
        _check_host(host)
        self.requests: deque[Request] = deque(maxlen=100)
        # viser prints a banner. The node prints ours.
        with own_page_only(host), contextlib.redirect_stdout(io.StringIO()):
            self._server = viser.ViserServer(host, port, label="Air hockey", verbose=False)
        self.address = f"http://{f'[{host}]' if ':' in host else host}:{self._server.get_port()}"
        self._stage = Stage(self._server)
        self._touched = self._panel_shown = 0.0
        gui = self._server.gui
        gui.configure_theme(show_share_button=False, show_logo=False, control_width="medium")
        gui.add_button("Stop the arm", color="red").on_click(self._asking(STOP))
        self._readout = gui.add_html("")
        self._memory = gui.add_html("")
        self._controls: dict[tuple[str, str], Any] = {
            ("tracker", "blackout_ms"): gui.add_slider("Blackout, ms", 0, 1000, 20, 0),
            ("tracker", "noise_mm"): gui.add_slider("Noise, mm", 0.0, 20.0, 0.5, 0.0),
            ("policy", "model"): gui.add_dropdown("Model", robot_choices()),
            ("simulator", "serve"): gui.add_checkbox("Keep serving", True, visible=False),
        }
        for (node, name), control in self._controls.items():
            control.on_update(self._asking(node, name))
        self._fire = gui.add_button("Fire a shot", visible=False)
        self._fire.on_click(self._asking(FIRE))
        self._refusal = gui.add_html("")

    @property
    def browsers(self) -> int:
        return len(self._server.get_clients())

    def show(self, view: View) -> None:
        now = time.monotonic()
        with self._server.atomic():
            self._stage.show(view)
            self._readout.content = _readout(view)
            if now - self._panel_shown > _PANEL_INTERVAL:
                self._panel_shown = now
                self._memory.content = _memory_grid(view.memory)
                self._show_controls(view, follow=now - self._touched > _SETTLING)

    def answer(self, request: Request, refusal: str) -> None:
        text = f"{request.name or request.receiver} was refused: {refusal}"
        self._refusal.content = _block(escape(text), "color:#b91c1c") if refusal else ""

    def close(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _asking(self, receiver: str, name: str = "") -> Any:
        async def ask(event: Any) -> None:
            if event.client is None or not event.target.visible:
                return  # Our own update, or a control that is not on offer.
            value = event.target.value
            if name != "model" or value in robot_choices():
                self._touched = time.monotonic()
                self.requests.append(Request(receiver, name, value))

        return ask

    def _show_controls(self, view: View, follow: bool) -> None:
        simulator = view.settings.get("simulator", {})
        simulated = simulator.get("arm") == simulator.get("puck") == "sim"
        self._fire.visible = self._controls["simulator", "serve"].visible = simulated
        for (node, name), control in self._controls.items():
            value = view.settings.get(node, {}).get(name)
            if follow and value is not None and value != control.value:
                if name == "model":
                    control.options = list(dict.fromkeys([*robot_choices(), value]))
                control.value = value


def _check_host(host: str) -> None:
    """On an address that is not ours, viser would try a thousand ports and then hang."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as probe:
            probe.bind(address)
    except (OSError, UnicodeError) as error:
        raise AirHockeyError(f"cannot listen on viewer_host {host!r}: {error}") from None


def _block(content: str, style: str = "") -> str:
    return f'<div style="margin:4px 10px;font-size:13px;{style}">{content}</div>'


def _readout(view: View) -> str:
    alarming = view.blackout or not view.live
    colours = "background:#111827;color:#fbbf24" if alarming else "background:#cffafe;color:#111"
    banner = f"padding:8px;text-align:center;font-size:18px;font-weight:700;{colours}"
    latency = "median {:.1f} ms, largest {:.1f} ms".format(*view.latency_ms or (0, 0))
    rows = {
        "Score": view.score,
        "Arm": view.state or "no mallet node",
        "Model": view.model,
        "Latency": latency if view.latency_ms else "not reported",
    }
    stopped = {"Arm": "color:#b91c1c"} if view.state.state is State.STOPPED else {}
    lines = (_block(f"<b>{k}</b> {escape(v)}", stopped.get(k, "")) for k, v in rows.items())
    legend = (
        f'<span style="color:rgb{rgb}">&#9679;</span> {name}' for name, rgb in _LEGEND.items()
    )
    return _block(view.tracking, banner) + "".join(lines) + _block(" &nbsp; ".join(legend))


def _memory_grid(memory: list[float]) -> str:
    if not memory:
        return _block("<b>Memory</b> none in use")
    levels = np.tanh(np.nan_to_num(memory[:MEMORY_CHANNELS]) / 2)
    cells = "".join(
        f'<i style="height:14px;background:rgba({"220,38,38" if level > 0 else "37,99,235"},'
        f'{abs(level):.1f})"></i>'
        for level in levels
    )
    grid = "display:grid;grid-template-columns:repeat(16,1fr);gap:1px;border:1px solid #d1d5db"
    return _block(f"<b>Memory</b> {len(levels)} channels, red above zero") + _block(cells, grid)
