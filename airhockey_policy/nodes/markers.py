"""The markers node: table, arm, puck and target for RViz and Foxglove, in the table frame."""

from __future__ import annotations

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import DisplaySettings
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import OK, BaseNode, Status
from airhockey_policy.ros.loop import Loop
from airhockey_policy.table.geometry import TABLE_FRAME
from airhockey_policy.tools.live_view.watcher import Watcher
from airhockey_policy.tools.solids import ARM, ROD_WIDTH, Shape, moving_shapes, table_shapes

_FRAME = 1 / 25
_TYPES = {"box": Marker.CUBE, "disc": Marker.CYLINDER}


class MarkersNode(BaseNode[DisplaySettings]):
    def __init__(self, loop: Loop) -> None:
        super().__init__("markers", DisplaySettings(), loop)
        self._watcher = Watcher(self)
        self._publisher = self.create_publisher(MarkerArray, topics.MARKERS, wire.COMMAND)
        loop.every(_FRAME, self._frame)

    def status(self) -> Status:
        return Status(OK, "publishing", {"listeners": self._publisher.get_subscription_count()})

    def _frame(self) -> None:
        view = self._watcher.look()
        if not self._publisher.get_subscription_count():
            return
        shapes = (*table_shapes(view.blackout, view.setup.table), *moving_shapes(view))
        markers = [_solid(shape, shape.centre) for shape in shapes if shape.centre]
        # Each frame replaces the last, so that what is not shown need not be sent.
        markers = [Marker(action=Marker.DELETEALL, header=markers[0].header), *markers]
        if view.arm is not None:
            arm = _marker("arm", Marker.LINE_STRIP, ARM, 1.0)
            arm.points = [Point(x=x, y=y, z=z) for x, y, z in view.arm.tolist()]
            arm.scale.x = ROD_WIDTH
            markers.append(arm)
        status = _marker("status", Marker.TEXT_VIEW_FACING, (255, 255, 255), 1.0)
        status.text = f"{view.tracking}\n{view.score}\n{view.state}"
        status.pose.position.z, status.scale.z = 0.5, 0.07
        self._publisher.publish(MarkerArray(markers=[*markers, status]))
        self.count_output(None)


def _marker(name: str, kind: int, colour: tuple[int, int, int], opacity: float) -> Marker:
    red, green, blue = (value / 255 for value in colour)
    marker = Marker(ns=name, type=kind, color=ColorRGBA(r=red, g=green, b=blue, a=opacity))
    marker.header.frame_id = TABLE_FRAME  # The stamp stays zero: draw it now, without TF.
    marker.pose.orientation.w = 1.0
    return marker


def _solid(shape: Shape, centre: tuple[float, float, float]) -> Marker:
    marker = _marker(shape.name, _TYPES[shape.kind], shape.colour, shape.opacity)
    marker.scale = Vector3(**dict(zip("xyz", map(float, shape.size), strict=True)))
    marker.pose.position = Point(**dict(zip("xyz", map(float, centre), strict=True)))
    return marker
