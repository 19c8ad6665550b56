"""How to find our topics in a bag. Importable without the libraries that read one."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.settings import setting


@dataclass(frozen=True)
class TopicOptions:
    """Each is needed only where the bag leaves a choice."""

    namespace: str = setting("", "The recorded system's namespace")
    sensor_topic: str = setting("", "The recorded sensor's poses or images")
    puck_topic: str = setting("", "The recorded tracker's PoseArray")
    target_topic: str = setting("", "The recorded policy's PointStamped")
    joint_states_topic: str = setting("", "The recorded JointState")
    joint_names: str = setting("", "The seven joints in it, base first")
