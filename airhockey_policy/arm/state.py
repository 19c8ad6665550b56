"""The arm's state, and its form on the topic `mallet/state`."""

from __future__ import annotations

from enum import Enum

# The reason of the one stop that is no fault.
SHUTTING_DOWN = "the node is shutting down"
# The refusal of a request to arm that was still on its way.
OVERTAKEN = "the arm was stopped after this request was made: ask again"


class State(str, Enum):
    DISARMED = "disarmed"
    HOMING = "homing"
    ACTIVE = "active"
    STOPPED = "stopped"


class ArmStatus(str):
    """A `state` and the `reason` for it. As text it is `STATE: reason`, which bags hold too.

    `state` is None until the arm has been heard of. The reason is for people.
    """

    state: State | None
    reason: str

    def __init__(self, text: str = "") -> None:
        name, _, self.reason = text.partition(": ")
        self.state = next((state for state in State if state.value == name), None)

    @classmethod
    def of(cls, state: State, reason: str) -> ArmStatus:
        return cls(f"{state.value}: {reason}")

    @property
    def is_fault(self) -> bool:
        return self.state is State.STOPPED and self.reason != SHUTTING_DOWN
