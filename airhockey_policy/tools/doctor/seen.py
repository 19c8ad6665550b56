"""What `airhockey doctor` saw on a running system."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.bringup.node_settings import MalletSettings, PolicySettings, TrackerSettings
from airhockey_policy.common.findings import Finding
from airhockey_policy.common.suggestions import DEFAULT_NAMESPACE
from airhockey_policy.policy.contract import Contract
from airhockey_policy.tracking.calibration import Calibration


class Endpoint(NamedTuple):
    node: str
    type: str
    reliable: bool
    latched: bool


class NodeStatus(NamedTuple):
    """What a node last put on /diagnostics."""

    ok: bool
    message: str
    values: dict[str, str]


@dataclass
class Topic:
    """A topic that should carry `type`. Arrivals are in seconds, ages are arrival minus stamp."""

    name: str
    type: str
    publishers: list[Endpoint] = field(default_factory=list)
    subscribers: list[Endpoint] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    ages: list[float] = field(default_factory=list)


@dataclass
class Survey:
    tracker: TrackerSettings
    policy: PolicySettings
    mallet: MalletSettings
    topics: dict[str, Topic]
    namespace: str = DEFAULT_NAMESPACE
    puck_readings: list[Sequence[float] | None] = field(default_factory=list)
    sensor_problem: str = ""
    joints: JointReading | None = None
    joint_problem: str = ""
    calibration: Calibration | None = None
    contract: Contract | None = None
    mallet_state: str = ""
    joint_conflict: str = ""
    statuses: dict[str, NodeStatus] = field(default_factory=dict)
    shared_memory_users: list[str] = field(default_factory=list)
    sensor_warning: str = ""
    picture: bytes | None = None
    mallets: int = 1
    # Of a real arm's driver, as the mallet node judges it for arming.
    driver: list[Finding] | None = None

    @property
    def lacks_recorder(self) -> bool:
        wanted = any(s.values.get("with_recorder") == str(True) for s in self.statuses.values())
        return wanted and "recorder" not in self.statuses
