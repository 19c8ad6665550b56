"""The live page: what it is sent once, what it is sent in each frame, and what it asks for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.suggestions import airhockey
from airhockey_policy.policy.actor import MEMORY_CHANNELS
from airhockey_policy.tools import solids
from airhockey_policy.tools.live_view import controls, readout
from airhockey_policy.tools.live_view.server import Request, Server
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.world import Setup


class Page:
    """`address` may be recorded. `invitation` is for the operator, and has the token."""

    def __init__(self, host: str, port: int, setup: Setup, namespace: str) -> None:
        self._view, self._namespace = View(setup), namespace
        self._pictures = 0
        self._camera: int | None = None  # The number of its picture, or 0 while it gives none.
        self._server = server = Server(host, port, _scene(setup, namespace))
        self.address = server.address
        self.invitation = self.address + f"/#token={server.token}" * bool(server.token)

    @property
    def browsers(self) -> int:
        return self._server.browsers

    def take_requests(self) -> Iterator[Request]:
        """Yield those that are on offer, with checked values. The others are refused here."""
        while self._server.requests:
            request = self._server.requests.popleft()
            try:
                value = controls.checked(request.name, request.value, self._view)
            except AirHockeyError as error:
                request.answer.set_result(str(error))
            else:
                yield request._replace(value=value)

    def show(self, view: View) -> None:
        self._view = view
        if self.browsers:
            self._server.show(self._frame(view))

    def show_camera(self, jpeg: bytes) -> None:
        """With no bytes, say that there is none, so that an old picture does not pass for live."""
        self._server.picture = jpeg
        self._pictures += 1
        self._camera = self._pictures if jpeg else 0

    def close(self) -> None:
        self._server.close(self._frame(replace(self._view, ended=True, live=False, blackout=False)))

    def _frame(self, view: View) -> dict[str, Any]:
        memory = np.tanh(np.nan_to_num(view.memory[:MEMORY_CHANNELS]) / 2)
        return {
            "ended": view.ended,
            "state": view.state.state,
            "banner": readout.banner(view, self._namespace)._asdict(),
            "score": readout.score(view)._asdict(),
            "call": readout.announcement(view),
            "rows": readout.rows(view),
            "memory": memory.round(1).tolist(),
            "camera": self._camera,
            "offered": controls.offered(view),
            "values": controls.values(view),
            "playing": view.far_mallet is not None,
            "blackout": view.blackout,
            "rings": _plain(solids.rings(view)),
            "shapes": _plain(solids.moving_shapes(view)),
            "links": _plain(solids.arm_links(view)),
        }


def legend(setup: Setup) -> list[tuple[str, str, solids.Colour]]:
    """Return each entry's name, shape and colour."""
    return [
        ("puck", "disc", solids.PUCK),
        ("hidden puck", "disc", solids.HIDDEN_PUCK),
        ("as seen", "ring", solids.SEEN),
        (setup.robot.name, "disc", solids.MALLET),
        ("its target", "ring", solids.TARGET),
        ("you", "disc", solids.OPPONENT),
    ]


def _scene(setup: Setup, namespace: str) -> dict[str, Any]:
    table, at_home = setup.table, View(setup, pose=setup.kinematics.pose(setup.kinematics.home))
    return {
        "robot": setup.robot.name,
        "half": (table.half_length, table.half_width),
        "far_home": (-table.home[0], 0),
        "table": _plain(solids.table_shapes(False, table)),
        "dark_table": _plain(solids.table_shapes(True, table)),
        "markings": _plain(solids.markings(table)),
        "obstacles": _plain(solids.obstacles(setup)),
        "at_home": _plain(solids.arm_links(at_home)),
        "legend": legend(setup),
        "choices": controls.choices(),
        "stop_command": airhockey("stop", namespace),
    }


def _plain(solids: Iterable[NamedTuple]) -> list[dict[str, Any]]:
    return [solid._asdict() for solid in solids]
