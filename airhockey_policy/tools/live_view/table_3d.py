"""The 3-D part of the live page."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import Point
from airhockey_policy.tools import solids
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tools.solids import Shape

_FLAT: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}
_EYE = (-0.25, -2.1, 2.6)
_CENTRE = (-0.25, 0.0, 0.1)
_FIELD = 0.55
_MARGIN = 0.45


class Table3D:
    """viser sends a property only when it has changed, so everything is simply set each frame."""

    def __init__(
        self, server: viser.ViserServer, on_drag: Callable[[Point], None] | None = None
    ) -> None:
        self._server, self._scene, self._on_drag = server, server.scene, on_drag
        server.initial_camera.position = _EYE
        server.initial_camera.look_at = _CENTRE
        server.initial_camera.fov = _FIELD
        self._pad: Any = None
        self._solids: dict[tuple[str, solids.Colour], Any] = {}
        self._links: list[tuple[Any, Any]] = []
        self._blackout = server.scene.add_label(
            "/blackout", "BLACKOUT", position=(-0.2, 0.5, 0.3), font_screen_scale=3.0, visible=False
        )

    def show(self, view: View) -> None:
        self._blackout.visible = view.blackout
        self._fit_cameras(view)
        if view.simulated and self._pad is None:
            self._add_pad(view)
        # Each colour has its own solid, since a browser hides one faster than it recolours one.
        shapes = (
            *solids.table_shapes(view.blackout, view.setup.table),
            *solids.moving_shapes(view),
        )
        shown = {(shape.name, shape.colour): shape for shape in shapes if shape.centre}
        for key, shape in shown.items():
            if key not in self._solids:
                self._solids[key] = self._add(shape)
            self._solids[key].position = shape.centre
            if shape.kind == "box":
                self._solids[key].dimensions = shape.size
        for key, solid in self._solids.items():
            solid.visible = key in shown
        if view.arm is not None:
            self._show_arm(view.arm, solids.arm_widths(view))

    def _fit_cameras(self, view: View) -> None:
        """Widen the field of a narrow window until the whole table and the arm's base are in it."""
        setup, clients = view.setup, self._server.get_clients()
        reach = max(setup.table.half_length - _CENTRE[0], _CENTRE[0] - setup.robot.base_x) + _MARGIN
        for camera in (client.camera for client in clients.values()):
            half = reach / math.dist(_EYE, _CENTRE) / max(camera.aspect, 0.2)
            if abs(camera.fov - (field := max(2 * math.atan(half), _FIELD))) > 1e-3:
                camera.fov = field

    def _add_pad(self, view: View) -> None:
        """A drag anywhere on the far half leads the far mallet there, and leaves the camera."""
        table = view.setup.table
        size, centre = (table.half_length, table.width, 0.002), (table.half_length / 2, 0, 0.001)
        self._pad = self._scene.add_box(
            "/far half", solids.OPPONENT, size, opacity=0.1, position=centre, **_FLAT
        )

        @self._pad.on_drag  # type: ignore[untyped-decorator]
        async def lead(event: Any) -> None:
            eye, through = event.client.camera.position, np.array(event.end_position)
            if self._on_drag and through[2] < eye[2]:
                x, y, _ = eye + (through - eye) * eye[2] / (eye[2] - through[2])
                self._on_drag((float(x), float(y)))

    def _add(self, shape: Shape) -> Any:
        name, (width, _, height) = f"/{shape.name} {len(self._solids)}", shape.size
        style = {"opacity": shape.opacity if shape.opacity < 1 else None, **_FLAT}
        if shape.kind == "box":
            return self._scene.add_box(name, shape.colour, shape.size, **style)
        return self._scene.add_cylinder(name, width / 2, height, shape.colour, **style)

    def _show_arm(self, points: Floats, widths: list[float]) -> None:
        for index, width in enumerate(widths):
            start, end = points[index : index + 2]
            length = float(np.linalg.norm(end - start))
            if index == len(self._links):
                name, radius = f"/arm {index}", width / 2
                link = self._scene.add_cylinder(name, radius, 1.0, solids.ARM, **_FLAT)
                joint = self._scene.add_icosphere(
                    f"{name} joint", 1.1 * radius, solids.RIM, **_FLAT
                )
                self._links.append((link, joint))
            link, joint = self._links[index]
            x, y, z = (end - start) / max(length, 1e-6)
            link.scale = 1.0, 1.0, max(round(length, 3), 1e-3)  # A sliding joint changes it.
            # The shortest turn that takes the cylinder's axis, z, onto the link.
            turn = np.array([1 + z + 1e-9, -y, x, 0])
            link.wxyz, link.position = turn / np.linalg.norm(turn), (start + end) / 2
            joint.position = end
