"""The markers node: table, arm, puck and target for RViz and Foxglove, in the table frame."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import DisplaySettings
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import OK, BaseNode, Status
from airhockey_policy.ros.loop import Loop
from airhockey_policy.table.geometry import TABLE_FRAME
from airhockey_policy.tools import solids
from airhockey_policy.tools.live_view.watcher import Watcher

_FRAME = 1 / 25
_PAINT_HEIGHT = 0.001  # m
_TYPES = {"box": Marker.CUBE, "disc": Marker.CYLINDER}


class MarkersNode(BaseNode[DisplaySettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("markers", DisplaySettings(), loop)
        self._watcher = Watcher(self)
        self._publisher = self.create_publisher(MarkerArray, topics.MARKERS, wire.COMMAND)
        self._markings = list(map(_line, solids.markings(self.setup.table)))
        self._obstacles = list(map(_shape, solids.obstacles(self.setup)))
        loop.every(_FRAME, self._frame)

    def status(self) -> Status:
        return Status(OK, "publishing", {"listeners": self._publisher.get_subscription_count()})

    def _frame(self) -> None:
        view = self._watcher.look()
        if not self._publisher.get_subscription_count():
            return
        shapes = (
            *solids.table_shapes(view.blackout, view.setup.table),
            *solids.moving_shapes(view),
        )
        markers = [*map(_shape, shapes), *map(_line, solids.rings(view))]
        arm = [marker for link in solids.arm_links(view) for marker in _capsule(link)]
        for number, marker in enumerate(arm):
            marker.id = number
        status = _marker("status", Marker.TEXT_VIEW_FACING, (255, 255, 255), (0, 0, 0.07))
        status.text = f"{view.tracking}\n{view.score}\n{view.state}"
        status.pose.position.z = 0.5
        # Each frame replaces the last, so that what is not shown need not be sent.
        markers = [Marker(action=Marker.DELETEALL, header=status.header), *markers, *arm, status]
        self._publisher.publish(MarkerArray(markers=markers + self._markings + self._obstacles))
        self.count_output(None)


def _marker(
    name: str,
    kind: int,
    colour: solids.Colour,
    size: Sequence[float],
    centre: Sequence[float] = (0, 0, 0),
) -> Marker:
    red, green, blue = (value / 255 for value in colour)
    marker = Marker(ns=name, type=kind, color=ColorRGBA(r=red, g=green, b=blue, a=1.0))
    marker.header.frame_id = TABLE_FRAME  # The stamp stays zero: draw it now, without TF.
    marker.scale, marker.pose.position = Vector3(**_xyz(size)), Point(**_xyz(centre))
    marker.pose.orientation.w = 1.0
    return marker


def _shape(shape: solids.Shape) -> Marker:
    return _marker(shape.name, _TYPES[shape.kind], shape.colour, shape.size, shape.centre)


def _line(line: solids.Line) -> Marker:
    marker = _marker(line.name, Marker.LINE_STRIP, line.colour, (line.width, 0, 0))
    marker.points = [Point(**_xyz((*point, _PAINT_HEIGHT))) for point in line.points]
    return marker


def _capsule(link: solids.Link) -> list[Marker]:
    width, length = 2 * link.radius, math.dist(link.start, link.end)
    ends = _marker("arm", Marker.SPHERE_LIST, link.colour, (width, width, width))
    ends.points = [Point(**_xyz(link.start)), Point(**_xyz(link.end))]
    if not length:
        return [ends]
    middle = np.add(link.start, link.end) / 2
    tube = _marker("arm", Marker.CYLINDER, link.colour, (width, width, length), middle.tolist())
    # The shortest turn that takes the cylinder's axis, z, onto the link's upward direction.
    x, y, z = (np.subtract(link.end, link.start) / length).tolist()
    turn = np.array([1 + abs(z), *(math.copysign(1, z) * np.array([-y, x]))])
    w, x, y = (turn / np.linalg.norm(turn)).tolist()
    tube.pose.orientation = Quaternion(w=w, x=x, y=y, z=0.0)
    return [ends, tube]


def _xyz(values: Sequence[float]) -> dict[str, float]:
    return dict(zip("xyz", map(float, values), strict=True))
