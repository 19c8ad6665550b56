"""The 3-D part of the live page."""

from __future__ import annotations

from typing import Any

import numpy as np
import viser

from airhockey_policy.arrays import Floats
from airhockey_policy.display import scene
from airhockey_policy.display.scene import Shape
from airhockey_policy.display.view import View

_FLAT: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}


class Stage:
    """viser sends a property only when it has changed, so everything is simply set each frame."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._scene = server.scene
        server.initial_camera.position = (0.6, -2.2, 1.75)
        server.initial_camera.look_at = (0.15, 0.1, 0.1)
        server.initial_camera.fov = 0.95
        self._solids: dict[tuple[str, scene.Colour], Any] = {}
        self._links: list[tuple[Any, Any]] = []
        self._blackout = server.scene.add_label(
            "/blackout", "BLACKOUT", position=(-0.2, 0.5, 0.3), font_screen_scale=3.0, visible=False
        )

    def show(self, view: View) -> None:
        self._blackout.visible = view.blackout
        # Each colour has its own solid, since a browser hides one faster than it recolours one.
        shapes = (*scene.table_shapes(view.blackout, view.setup.table), *scene.moving_shapes(view))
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
            self._show_arm(view.arm, scene.arm_widths(view))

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
                link = self._scene.add_cylinder(name, radius, 1.0, scene.ARM, **_FLAT)
                joint = self._scene.add_icosphere(f"{name} joint", 1.1 * radius, scene.RIM, **_FLAT)
                self._links.append((link, joint))
            link, joint = self._links[index]
            x, y, z = (end - start) / max(length, 1e-6)
            link.scale = 1.0, 1.0, max(round(length, 3), 1e-3)  # A sliding joint changes it.
            # The shortest turn that takes the cylinder's axis, z, onto the link.
            turn = np.array([1 + z + 1e-9, -y, x, 0])
            link.wxyz, link.position = turn / np.linalg.norm(turn), (start + end) / 2
            joint.position = end
