"""Others that would command the arm, or speak for it."""

from __future__ import annotations

from collections.abc import Iterator

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import MalletSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.joint_input import JointInput

# A rival may publish as seldom as once a second.
_CONFLICT_SECONDS = 2.0
# A watchdog trips on the reading that is wrong, so an older doubt explains nothing.
_DOUBT_SECONDS = 0.2


class Rivals:
    def __init__(self, node: BaseNode[MalletSettings], joints: JointInput) -> None:
        self._node, self._joints = node, joints
        self._commands = node.resolve_topic_name(node.settings.command_topic)
        self._targets = node.resolve_topic_name(topics.TARGET)

    def find(self) -> str:
        """Return a reason to stop that names them, or an empty string."""
        return next(self._reasons(), "")

    def explain(self) -> str:
        """As `find`, for an arm that stops anyway: a rival looks like a following error."""
        self._joints.look_back()
        return self.find() or self._disagreement(*self._joints.doubt, _DOUBT_SECONDS)

    def _reasons(self) -> Iterator[str]:
        node = self._node
        for topic, ours in ((self._commands, node.get_name()), (self._targets, "policy")):
            if node.count_publishers(topic) > 1:
                names, own = self._publishers(topic), f"{node.get_namespace().rstrip('/')}/{ours}"
                if own in names:
                    names.remove(own)
                yield f"{', '.join(names) or 'another node'} also publishes on {topic}: end it"
        yield self._disagreement(*self._joints.conflict, _CONFLICT_SECONDS)

    def _disagreement(self, what: str, heard: float, seconds: float) -> str:
        if self._node.clock.now() - heard >= seconds:
            return ""
        names = self._publishers(self._joints.topic)
        return (
            f"the publishers of {self._joints.topic} disagree, {what}: of "
            f"{', '.join(names)}, only the driver may report the arm's joints"
        )

    def _publishers(self, topic: str) -> list[str]:
        return sorted(map(wire.node_name, self._node.get_publishers_info_by_topic(topic)))


def require_own_commands(node: BaseNode[MalletSettings]) -> None:
    """A remap or a namespace could put a simulated arm's commands on a driver's topic."""
    topic = node.settings.command_topic
    actual = node.resolve_topic_name(topic)
    remapped = actual != node.resolve_topic_name(topic, only_expand=True)
    if remapped or node.get_namespace().endswith("_controller"):
        raise AirHockeyError(
            f"the commands would go to {actual}, which may be a driver's. A simulated arm arms "
            f"itself, so it is refused unless they stay on {topic} in a namespace of our own"
        )
