"""One robot against loose pucks, in MuJoCo."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.loose_puck import LONGEST_GAP
from airhockey_policy.rules.game import CLEARING_TICKS
from airhockey_policy.rules.goals import is_goal
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.table.geometry import PERIOD, Point, ticks

FORMAT_VERSION = 1
_HOMING_TICKS = ticks(30_000)


class Clearing(NamedTuple):
    """`seconds` are from putting the puck down. `end` is where it was then."""

    cleared: bool
    own_goal: bool
    seconds: float
    end: Point
    broken: set[str]


class LoosePucks:
    """Puts each puck down once the arm is home, and gives it 7 s to cross the centre line."""

    def __init__(self, drive: IdealDrive, pucks: Sequence[Shot]) -> None:
        self._drive, self._world, self._pucks = drive, drive.world, pucks
        self.results: list[Clearing] = []
        self.puck: Point | None = None
        self._ticks, self._broken = 0, set[str]()
        self._world.remove_puck()

    def summary(self) -> str:
        return summarise(self.results) if self.results else "No puck was played."

    def advance(self, steps: int) -> None:
        self._drive.advance(steps)

    def referee(self, arm_is_active: bool) -> None:
        world, table = self._world, self._world.setup.table
        self._ticks += 1
        self._broken |= world.broken()[0]
        if self.puck is None:
            self._serve_when_home()
            return
        x, y = world.puck[0, :2].tolist()
        own_goal, self.puck = x < 0 and is_goal((x, y), table, self.puck), (x, y)
        if x > 0 or own_goal or self._ticks >= CLEARING_TICKS:
            seconds = PERIOD * self._ticks
            self.results.append(Clearing(x > 0, own_goal, seconds, (x, y), self._broken))
            self.puck, self._ticks, self._broken = None, 0, set()
            world.remove_puck()

    def _serve_when_home(self) -> None:
        if self._ticks > LONGEST_GAP and self._world.is_home():
            shot = self._pucks[len(self.results)]
            self._world.launch(shot)
            self.puck, self._ticks = (shot.x, shot.y), 0
        elif self._ticks > _HOMING_TICKS:
            raise AirHockeyError(f"the arm was not home {PERIOD * self._ticks:.0f} s after a puck")


def clear(robot: SimulatedRobot, pucks: Sequence[Shot]) -> Iterator[Clearing]:
    """Yield what became of each puck."""
    table = LoosePucks(robot.drive, pucks)
    loop = run(table, robot)
    for number in range(len(pucks)):
        while len(table.results) == number:
            next(loop)
        yield table.results[number]


def tally(results: Sequence[Clearing]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "pucks": len(results),
        "cleared": sum(result.cleared for result in results),
        "own_goals": sum(result.own_goal for result in results),
        "median_seconds": round(float(np.median([result.seconds for result in results])), 2),
        "broken_constraints": dict(Counter(name for r in results for name in r.broken)),
    }


def summarise(results: Sequence[Clearing]) -> str:
    figures = tally(results)
    text = (
        "Cleared {cleared} of {pucks} loose pucks within 7 s, half within {median_seconds:.1f} s. "
        "Own goals: {own_goals}"
    )
    text += ". Broken constraints: {broken_constraints}" * bool(figures["broken_constraints"])
    return text.format(**figures)
