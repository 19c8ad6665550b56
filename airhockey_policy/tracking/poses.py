"""The puck's position in each kind of message that motion capture sends, by its type's name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.tracking.frames import frame_name

# Each gives the message's bodies by name, with an x, a y and a z.
BODIES: dict[str, Callable[[Any], dict[str, Any]]] = {
    "PoseWithCovarianceStamped": lambda m: {"": m.pose.pose.position},
    "TransformStamped": lambda m: {m.child_frame_id: m.transform.translation},
    "Odometry": lambda m: {m.child_frame_id: m.pose.pose.position},
    # mocap4ros2, and motion_capture_tracking.
    "RigidBodies": lambda m: {b.rigid_body_name: b.pose.position for b in m.rigidbodies},
    "NamedPoseArray": lambda m: {b.name: b.pose.position for b in m.poses},
}
_LISTS = ("RigidBodies", "NamedPoseArray")


class BodyReader:
    """Finds the body named `body` or, without a name, the only one."""

    def __init__(self, kind: str, body: str) -> None:
        self._bodies, self._lists_all = BODIES[kind], kind in _LISTS
        self._body, self._seen, self._others = frame_name(body), False, set[str]()

    def read(self, message: Any) -> list[Sequence[float] | None]:
        """Return no sample for another body's message, and None for a list without the puck."""
        bodies = {frame_name(name): point for name, point in self._bodies(message).items()}
        if not self._body and len(bodies) > 1:
            raise AirHockeyError(f"lists {', '.join(bodies):.300}: name the puck with puck_body")
        point = bodies.get(self._body or next(iter(bodies), ""), bodies.get(""))
        if point is not None:
            self._seen = True
            return [(point.x, point.y, point.z)]
        if not self._seen and bodies:
            self._others.update(list(bodies)[: 50 - len(self._others)])
            others = ", ".join(sorted(self._others))
            raise AirHockeyError(f"has had no puck_body {self._body!r} yet, only {others:.300}")
        return [None] * self._lists_all
