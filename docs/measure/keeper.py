"""The table of docs/keeper.md: saves through `Controller` in MuJoCo, and peak acceleration."""

import argparse
from dataclasses import replace

import numpy as np

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.table.geometry import PERIOD, Table
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultSettings
from airhockey_policy.world import CHALLENGE, load_setup

BAGS = "bags"
BLACKOUT = FaultSettings(blackout_ms=400)
NOISY_BLACKOUT = FaultSettings(blackout_ms=400, noise_mm=5)
IDEAL = CHALLENGE.behind("ideal")
OTHERS = {
    "iiwa7": load_setup('{"robot": {"kind": "iiwa7"}}'),
    "ur5e": load_setup("ur5e"),
    "gantry": load_setup("gantry"),
    "seven_foot": replace(CHALLENGE, table=Table(2.13, 1.07)),
}
ROWS = {
    "hard": ("wild_test", HARD_FAULTS, CHALLENGE),
    "blackout": ("wild_test", NOISY_BLACKOUT, IDEAL),
    "principal_400": ("principal", BLACKOUT, IDEAL),
    "principal_500": ("principal", FaultSettings(blackout_ms=500), IDEAL),
    "noise": ("noise", NOISY_BLACKOUT, IDEAL),
    "real": (BAGS, FaultSettings(), IDEAL),
    "real_400": (BAGS, BLACKOUT, IDEAL),
    **{name: ("wild_test", HARD_FAULTS, setup.behind("lagging")) for name, setup in OTHERS.items()},
}


class Watched(SimulatedRobot):
    """Keeps the largest second difference of the measured joints."""

    joints, peak = (), 0.0

    def act(self):
        self.joints = (*self.joints[-2:], self.world.joints[0].copy())
        if len(self.joints) == 3:
            self.peak = max(self.peak, np.abs(np.diff(self.joints, 2, axis=0)).max() / PERIOD**2)
        super().act()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="+")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--count", type=int, help="play only the first shots")
    parser.add_argument("--bags", help="recordings with the TF frames Puck and Table")
    options, frames = parser.parse_args(), TopicOptions(puck_frame="Puck", table_frame="Table")
    real = options.bags and open_shots(options.bags, CHALLENGE, frames).shots
    for row in options.rows:
        source, faults, setup = ROWS[row]
        shots = real if source == BAGS else open_shots(source, setup, count=options.count).shots
        for policy in options.policies if shots else ():
            defender = load_defender(policy, setup=setup)
            robot = Watched(defender, setup, faults)
            result = score(play_shots(robot, shots[: options.count])).summary()
            print(f"{row}, {policy}: {result}. Peak acceleration {robot.peak:.1f}", flush=True)


if __name__ == "__main__":
    main()
