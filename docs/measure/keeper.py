"""The table of docs/keeper.md: saves through `Controller` in MuJoCo, and peak acceleration."""

import argparse
from dataclasses import replace

import numpy as np

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.robot_protocol import RobotTable
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.table.geometry import PERIOD, Table
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training.conditions import HEADLINES, Condition
from airhockey_policy.world import CHALLENGE, load_setup

HARD, BAGS = HEADLINES["hard"], "bags"
ROWS = {
    "hard": ("wild_test", HARD),
    "blackout": ("wild_test", HEADLINES["blackout"]),
    "principal_400": ("principal", Condition(FaultSettings(blackout_ms=400))),
    "principal_500": ("principal", Condition(FaultSettings(blackout_ms=500))),
    "noise": ("noise", HEADLINES["blackout"]),
    "real": (BAGS, Condition()),
    "real_400": (BAGS, Condition(FaultSettings(blackout_ms=400))),
    "iiwa7": ("wild_test", HARD.on(load_setup('{"robot": {"kind": "iiwa7"}}'))),
    "ur5e": ("wild_test", HARD.on(load_setup("ur5e"))),
    "gantry": ("wild_test", HARD.on(load_setup("gantry"))),
    "seven_foot": ("wild_test", HARD.on(replace(CHALLENGE, table=Table(2.13, 1.07)))),
}


class Watched(RobotTable):
    """Keeps the largest second difference of the measured joints."""

    joints, peak = (), 0.0

    def _tick(self, match, seen):
        self.joints = (*self.joints[-2:], self._world.joints[0])
        if len(self.joints) == 3:
            self.peak = max(self.peak, np.abs(np.diff(self.joints, 2, axis=0)).max() / PERIOD**2)
        return super()._tick(match, seen)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="+")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--count", type=int, help="play only the first shots")
    parser.add_argument("--bags", help="recordings with the TF frames Puck and Table")
    options, frames = parser.parse_args(), TopicOptions(puck_frame="Puck", table_frame="Table")
    real = options.bags and open_shots(options.bags, options=frames).shots
    for row in options.rows:
        source, condition = ROWS[row]
        setup = condition.setup
        shots = real if source == BAGS else open_shots(source, setup).shots
        for policy in options.policies if shots else ():
            defender = load_defender(policy, setup=setup)
            table = Watched(defender, condition.faults, 0, condition.drive, setup)
            result = score(table.play(shots[: options.count])).summary()
            print(f"{row}, {policy}: {result}. Peak acceleration {table.peak:.1f}", flush=True)


if __name__ == "__main__":
    main()
