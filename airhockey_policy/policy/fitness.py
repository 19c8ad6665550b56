"""Whether a model that loads is also fit to move an arm in real time."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.settings import MotionSettings
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.actor import Actor, Step
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.observation import Scale
from airhockey_policy.policy.translation import Translator
from airhockey_policy.table import geometry
from airhockey_policy.table.geometry import PERIOD, Point

# Half a tick, which leaves the rest of it to the other nodes.
LONGEST_STEP = PERIOD / 2
_TIMED_STEPS = 5
_RECENT_TICKS = 10
_LEAST_OVERLAP = 0.1
# The paper's contract needs 0.6 s, and a shot rarely leaves 1 s.
_LONGEST_REACH = geometry.ticks(1500)


def check_speed(defender: Defender, clock: Callable[[], float]) -> None:
    """Give it a clock of processor time, so that a busy machine does not count against a model."""
    memory, times = defender.initial_memory(1), list[float]()
    while len(times) < _TIMED_STEPS and sum(times) < 1:
        start = clock()
        memory = defender.act(
            np.zeros((1, len(defender.contract.observation_layout)), np.float32), memory
        )[1]
        times.append(clock() - start)
    if (typical := statistics.median(times)) > LONGEST_STEP:
        raise AirHockeyError(
            f"it takes {1000 * typical:.0f} ms a step, expected at most {1000 * LONGEST_STEP:g} ms"
        )


def check_contract(contract: Contract, arm: PlacedArm) -> None:
    """Refuse a contract under which no action could defend the goal."""
    translator, (least, most) = Translator(contract, arm), arm.workspace
    own_low, own_high = (
        np.array([contract.workspace_low, contract.workspace_high]) / translator.stretch
    )
    low, high = np.maximum(own_low, least), np.minimum(own_high, most)
    if ((high - low) / (own_high - own_low)).min() < _LEAST_OVERLAP or not low[1] <= 0 <= high[1]:
        raise AirHockeyError(
            f"its workspace is {_box(own_low, own_high)}, expected one before the goal that "
            f"overlaps the arm's: {_box(least, most)}, in the table frame"
        )
    post = np.clip((arm.table.home[0], arm.table.goal_half_width), low, high)
    action = Scale(tuple(own_low), tuple(own_high)).normalise(post)[None]
    adapter, command = Adapter(arm, contract.arm, MotionSettings()), Command.at_rest(arm.home)
    for step in range(_LONGEST_REACH):
        mallet = arm.tip(command.position)[:2]
        if (left := math.dist(mallet, post)) < arm.table.mallet_radius:
            return
        at, steps = np.array([mallet]), np.array([step])
        translator.observe(command.position[None], command.rate[None], at, np.nan * at, steps)
        target = translator.target(action, at, steps)[0]
        command = adapter.track_open_loop(command, target)
    raise AirHockeyError(
        f"with its locked_steps, filter and arm settings the mallet is still {1000 * left:.0f} mm "
        f"from a goal post {_LONGEST_REACH * PERIOD:g} s into a shot, expected it there"
    )


def _box(low: Floats, high: Floats) -> str:
    return f"x {low[0]:.3g} to {high[0]:.3g} m and y {low[1]:.3g} to {high[1]:.3g} m"


class StepTimes:
    """Watches a running model. `problem` is set once half of its recent ticks were late.

    It stands until `measure_anew` finds the model fast again, as it is when the load has gone.
    """

    def __init__(self) -> None:
        self.problem = ""
        self._late: deque[float] = deque(maxlen=_RECENT_TICKS)

    def add(self, seconds: float) -> None:
        self._late.append(seconds if seconds > PERIOD else 0.0)
        if seconds > PERIOD and len(late := list(filter(None, self._late))) >= _RECENT_TICKS / 2:
            self.problem = self.problem or _too_slow(statistics.median(late))

    def measure_anew(self, step: Callable[[], object], clock: Callable[[], float]) -> None:
        """Repeat a `step` that was late. This takes one slow step at most."""
        for _ in range(_TIMED_STEPS):
            start = clock()
            step()
            if (seconds := clock() - start) > PERIOD:
                self.problem = _too_slow(seconds)
                return
        self.problem = ""
        self._late.clear()


def repeatable_step(
    defender: Defender, arm: PlacedArm, puck: Point | None, joints: JointReading
) -> Callable[[], object]:
    """A model's time may depend on what it sees. The step has a memory of its own."""
    mallet = np.array(arm.tip(joints.position)[:2])
    return partial(Actor(defender, arm).act, Step(0, puck, joints, mallet))


def _too_slow(seconds: float) -> str:
    return (
        f"the model takes {1000 * seconds:.0f} ms a step, and a tick has {1000 * PERIOD:g}: "
        "take load off this machine, or set another model"
    )
