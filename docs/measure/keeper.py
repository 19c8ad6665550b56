"""The keeper's tables in docs/evidence/: saves in MuJoCo, and peak acceleration."""

import argparse
import json
import math
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.recording.approaches import Approach
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.simulation.episodes import episodes_for, play, score
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.shots.sources import open_shots
from airhockey_policy.table.geometry import PERIOD, Table
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultSettings
from airhockey_policy.training.keeper.episodes import late_steps
from airhockey_policy.training.keeper.teacher import Teacher
from airhockey_policy.world import CHALLENGE, Setup, load_setup

TRUE_STATE = "true_state"
BAGS = "bags"
TRACKS = "tracks"
CLEAN = FaultSettings()
BLACKOUT = FaultSettings(blackout_ms=400)
NOISY_BLACKOUT = FaultSettings(blackout_ms=400, noise_mm=5)
IDEAL = CHALLENGE.behind("ideal")
OTHERS = {
    "iiwa7": load_setup('{"robot": {"kind": "iiwa7"}}'),
    "ur5e": load_setup("ur5e"),
    "gantry": load_setup("gantry"),
    "seven_foot": replace(CHALLENGE, table=Table(2.13, 1.07)),
}
HARD_SHOT = 6.0  # m/s


class Row(NamedTuple):
    source: str
    faults: FaultSettings
    setup: Setup = CHALLENGE
    sensor_hz: float = 50


ROWS = {
    "fast": Row("fast_test", CLEAN),
    "fast_400": Row("fast_test", NOISY_BLACKOUT),
    "fast_120": Row("fast_test", CLEAN, sensor_hz=120),
    "fast_400_120": Row("fast_test", NOISY_BLACKOUT, sensor_hz=120),
    "hard": Row("wild_test", HARD_FAULTS),
    "blackout": Row("wild_test", NOISY_BLACKOUT, IDEAL),
    "principal_400": Row("principal", BLACKOUT, IDEAL),
    "principal_500": Row("principal", FaultSettings(blackout_ms=500), IDEAL),
    "noise": Row("noise", NOISY_BLACKOUT, IDEAL),
    "real": Row(BAGS, CLEAN),
    "real_400": Row(BAGS, BLACKOUT),
    "play": Row(TRACKS, CLEAN),
    "play_400": Row(TRACKS, BLACKOUT),
    **{name: Row("wild_test", HARD_FAULTS, s.behind("lagging")) for name, s in OTHERS.items()},
}


class Watched(SimulatedRobot):
    """Keeps the largest second difference of the measured joints."""

    joints, peak = (), 0.0

    def act(self, now):
        if now % round(1000 * PERIOD) == 0:
            self.joints = (*self.joints[-2:], self.world.joints[0].copy())
            if len(self.joints) == 3:
                change = np.abs(np.diff(self.joints, 2, axis=0)).max()
                self.peak = max(self.peak, change / PERIOD**2)
        super().act(now)


def as_the_robot(policy, row, shots):
    """Return the score, and a remark."""
    defender = load_defender(policy, row.setup)
    robot = Watched(defender, row.setup, row.faults, sensor_hz=row.sensor_hz)
    return score(play_shots(robot, shots)), f"Peak acceleration {robot.peak:.1f}"


def in_a_batch(policy, row, shots):
    """Thirty times as fast. The mallet waits for as many ticks as the robot needs to see a shot."""
    defender = Teacher(row.setup) if policy == TRUE_STATE else load_defender(policy, row.setup)
    late = partial(late_steps, faults=row.faults, setup=row.setup, fast_sensor=row.sensor_hz > 50)
    episodes = episodes_for(shots, row.setup, row.faults)
    if policy != TRUE_STATE:
        episodes = [replace(episode, late_steps=late(episode.shot)) for episode in episodes]
    return score(play(defender, episodes)), "In a batch"


def speed_of(shot):
    return shot.speed if isinstance(shot, Approach) else math.hypot(shot.vx, shot.vy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "policies", nargs="+", help=f"models, baselines or, in a batch, {TRUE_STATE}"
    )
    parser.add_argument("--batch", action="store_true", help="play splits without `Controller`")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--count", type=int, help="play only the first shots")
    parser.add_argument("--bags", help="recordings with the TF frames Puck and Table")
    parser.add_argument("--tracks", nargs=2, metavar=("FOLDER", "SETUP"), help="tracks of play")
    parser.add_argument("--results", type=Path, help="append each shot's speed and result here")
    options = parser.parse_args()
    folder, own_setup = options.tracks or (None, None)
    sources = {BAGS: options.bags, TRACKS: folder}

    @cache
    def shots_of(source, setup):
        frames = TopicOptions(puck_frame="Puck", table_frame="Table") if source == BAGS else None
        path = sources.get(source, source)
        return open_shots(path, setup, frames, count=options.count).shots if path else ()

    for name in options.rows:
        row = ROWS[name]
        row = row._replace(setup=load_setup(own_setup)) if row.source == TRACKS else row
        shots = shots_of(row.source, row.setup)
        for policy in options.policies if shots else ():
            result, remark = (in_a_batch if options.batch else as_the_robot)(policy, row, shots)
            played = zip(shots, result.outcomes, result.on_goal, strict=True)
            pairs = [(speed_of(shot), end.saved) for shot, end, counts in played if counts]
            hard = [saved for speed, saved in pairs if speed > HARD_SHOT]
            print(
                f"{name}, {policy}: {result.summary()}. Above {HARD_SHOT:g} m/s {sum(hard)} of "
                f"{len(hard)}. {remark}",
                flush=True,
            )
            if options.results:
                with options.results.open("a") as file:
                    print(json.dumps({"row": name, "policy": policy, "shots": pairs}), file=file)


if __name__ == "__main__":
    main()
