"""What `airhockey test` and `airhockey bench` add to the nodes. No launch can switch these on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from airhockey_policy.bringup.node_settings import NODES, MalletSettings, TrackerSettings
from airhockey_policy.bringup.plans import NodePlan, Plan
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Value, describe, setting


@dataclass(frozen=True)
class InstrumentedTrackerSettings(TrackerSettings):
    cut_sensor: bool = setting(False, "Hear nothing of the sensor", live=True)


@dataclass(frozen=True)
class InstrumentedMalletSettings(MalletSettings):
    cut_joint_states: bool = setting(False, "Hear no joint states", live=True)
    stamp_commands: bool = setting(False, "Stamp a command as its sample")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stamp_commands and self.command_topic != MalletSettings.command_topic:
            raise AirHockeyError("stamp_commands is refused with a driver's command_topic")


INSTRUMENTED_NODES = NODES | {
    "tracker": InstrumentedTrackerSettings,
    "mallet": InstrumentedMalletSettings,
}
# The node of each instrument.
INSTRUMENTS = {
    name: node
    for node, settings in INSTRUMENTED_NODES.items()
    for name in describe(settings).keys() - describe(NODES[node]).keys()
}


def instrumented(plan: Plan, values: Mapping[str, Value]) -> Plan:
    """Return the plan with nodes/instrumented in the place of the tracker and the mallet."""
    nodes = [
        NodePlan(name, parameters | {k: v for k, v in values.items() if INSTRUMENTS[k] == name})
        for name, parameters in plan.nodes
    ]
    return replace(plan, nodes=nodes, instrumented=True)
