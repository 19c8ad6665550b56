"""Games in MuJoCo: two robots against each other, and one against loose pucks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.arm.state import State
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.activity import Activity
from airhockey_policy.policy.loose_puck import LONGEST_GAP
from airhockey_policy.rules.loose_pucks import CLEARING_TICKS
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.two_players import OURS, THEIRS, TwoPlayers
from airhockey_policy.simulation.world import STEPS_PER_TICK
from airhockey_policy.table.geometry import PERIOD, Point, ticks

FORMAT_VERSION = 1
_HOMING_TICKS = ticks(30_000)


class Moment(NamedTuple):
    """A game as it stands on one tick, in our frame."""

    puck: Point | None
    seen: bool
    ours: Point
    theirs: Point
    activity: Activity
    points: tuple[int, int]


class Game:
    """`broken` counts the ticks on which our arm broke each constraint."""

    def __init__(self, ours: SimulatedRobot, theirs: SimulatedRobot, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.ours, self.theirs = ours, theirs
        self.duel = TwoPlayers(ours.drive, theirs.drive, rng, int(rng.choice((OURS, THEIRS))))
        self.broken: Counter[str] = Counter()

    def tick(self) -> None:
        puck, players = self.duel.puck, (self.ours, self.theirs)
        self.ours.sense(puck)
        self.theirs.sense(puck and (-puck[0], -puck[1]))
        for player, whose in zip(players, ("our", "the opponent's"), strict=True):
            player.act()
            if player.failure:
                raise AirHockeyError(
                    f"{self.duel.score.summary()}. Then, after {PERIOD * player.ticks:.1f} s, "
                    f"{whose} arm {player.failure}"
                )
        self.duel.advance(STEPS_PER_TICK)
        self.duel.referee(all(player.controller.state is State.ACTIVE for player in players))
        self.broken.update(self.ours.world.broken()[0])

    def moment(self) -> Moment:
        (x, y), (far_x, far_y) = (p.world.pose.tip[0, :2] for p in (self.ours, self.theirs))
        score, ours = self.duel.score.to_dict(), self.ours
        points, mallets = (score["points_for"], score["points_against"]), ((x, y), (-far_x, -far_y))
        return Moment(self.duel.puck, bool(ours.seen), *mallets, ours.controller.activity, points)

    def to_dict(self) -> dict[str, Any]:
        seconds = round(PERIOD * self.ours.ticks, 2)
        result = self.duel.score.to_dict()
        return result | {"seconds": seconds, "broken_constraints": dict(self.broken)}


class Clearing(NamedTuple):
    """`seconds` are from putting the puck down. `end` is where it was then."""

    cleared: bool
    own_goal: bool
    seconds: float
    end: Point
    broken: set[str]


def clear(player: SimulatedRobot, pucks: Sequence[Shot]) -> Iterator[Clearing]:
    """Put each puck down once the arm is home, and give it 7 s to cross the centre line."""
    world, table = player.world, player.world.setup.table
    for puck in pucks:
        broken, waited = set[str](), 0
        world.remove_puck()
        while waited <= LONGEST_GAP or not world.is_home():
            if waited > _HOMING_TICKS:
                raise AirHockeyError(f"the arm was not home {PERIOD * waited:.0f} s after a puck")
            broken |= _tick(player, None)
            waited += 1
        world.launch(puck)
        (x, y), played = (puck.x, puck.y), 0
        while played < CLEARING_TICKS and -table.half_length <= x <= 0:
            broken |= _tick(player, (x, y))
            (x, y), played = world.puck[0, :2].tolist(), played + 1
        yield Clearing(x > 0, x < -table.half_length, PERIOD * played, (x, y), broken)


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


def _tick(player: SimulatedRobot, puck: Point | None) -> set[str]:
    player.sense(puck)
    player.act()
    player.drive.advance(STEPS_PER_TICK)
    if player.failure:
        raise AirHockeyError(f"the arm {player.failure}")
    return player.world.broken()[0]
