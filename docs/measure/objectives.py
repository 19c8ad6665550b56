"""What the policies of `airhockey task` do under a 400 ms blackout with 5 mm of noise."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from airhockey_policy.cli.main import main as airhockey
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.research.conditions import HEADLINES
from airhockey_policy.research.fbm.tasks import HELD_POINT, TASKS
from airhockey_policy.world import CHALLENGE


def report(name, source, split):
    rollouts = HEADLINES["blackout"].play(load_defender(source, CHALLENGE), CHALLENGE, split)
    left = [rollout.puck[-1, 1] > 0 for rollout in rollouts if rollout.outcome.saved]
    distance = np.median([np.linalg.norm(rollout.mallet[-1] - HELD_POINT) for rollout in rollouts])
    print(
        f"{name}: saved {len(left)} of {len(rollouts)}, {np.mean(left):.1%} of them to the left; "
        f"ends {1000 * distance:.0f} mm from {HELD_POINT}; "
        f"{sum(bool(rollout.broken) for rollout in rollouts)} with a broken constraint"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", choices=("wild_test", "wild_validation"), default="wild_test")
    split = parser.parse_args().shots
    report("centre", "centre", split)
    with tempfile.TemporaryDirectory() as folder:
        for task in TASKS:
            path, start = Path(folder) / f"{task}.onnx", time.perf_counter()
            airhockey(["task", task, "--output", str(path)])
            print(f"Made in {time.perf_counter() - start:.1f} s")
            report(task, path, split)


if __name__ == "__main__":
    main()
