"""Play shots through `robot` mode in real time, and watch the nodes' memory.

The driver is the simulator with its lagging drive, on lbr_fri_ros2_stack's topic names. That is
safe only because this script keeps DDS on this machine, on a domain of its own.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import standin_mocap

from airhockey_policy.bringup.wiring import local_discovery
from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.tracking import calibration_fit

sys.path.insert(0, str(Path(__file__).parents[2] / "test"))
from support.system import AIRHOCKEY, Process, private_domain, up

REMAPS = {
    "__ns": "/standin",
    "joint_states": "/lbr/joint_states",
    "joint_trajectory": "/lbr/joint_trajectory_controller/joint_trajectory",
    "mallet/state": "/airhockey/mallet/state",
    "referee": "/airhockey/referee",
}


def driver_command(count, shots, results):
    names = ",".join(f"lbr_A{number}" for number in range(1, 8))
    parameters = {"drive": "lagging", "joint_names": names, "results": results}
    parameters |= {"count": count, "shots": shots}
    words = [sys.executable, "-m", "airhockey_policy.cli.node", "simulator", "--ros-args"]
    for flag, values in (("-r", REMAPS), ("-p", parameters)):
        words += [word for name, value in values.items() for word in (flag, f"{name}:={value}")]
    return words


def write_calibration(path):
    table = np.array(list(calibration_fit.places(CHALLENGE_TABLE).values()))
    sensor = np.array([standin_mocap.to_sensor(*place) for place in table])
    path.write_text(calibration_fit.fit("mocap", sensor, table, CHALLENGE_TABLE).to_json())


def resident_megabytes(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return round(pages * os.sysconf("SC_PAGESIZE") / 1e6, 1)


@contextlib.contextmanager
def stand_ins(folder, domain, count, shots):
    """Run the driver and the sensor. Yields the driver, and the arguments that `robot` needs."""
    write_calibration(calibration := folder / "calibration.json")
    with (
        Process(driver_command(count, shots, folder / "results.json"), domain) as driver,
        Process([sys.executable, standin_mocap.__file__], domain),
    ):
        yield driver, [f"calibration:={calibration}", f"puck_topic:={standin_mocap.TOPIC}"]


def play(options, folder, domain):
    names = "model", "blackout_ms", "noise_mm", "record"
    chosen = [f"{name}:={getattr(options, name)}" for name in names]
    with (
        stand_ins(folder, domain, options.count, options.shots) as (driver, arguments),
        up(domain, "robot", *arguments, *chosen) as robot,
    ):
        robot.wait_for_output("disarmed")
        started, memory, armings = time.monotonic(), [], 0
        while not (driver.ended or robot.ended):
            minutes = (time.monotonic() - started) / 60
            latest = robot.output
            if "save rate" in driver.output:
                break  # The driver is leaving, which stops the arm.
            log = latest
            # As an operator would, arm again after a stop. Each one is reported.
            if log.count("stopped: ") >= armings:
                with Process([*AIRHOCKEY, "arm"], domain) as arm:
                    armings += arm.wait() == 0
            if minutes >= 1 + 5 * len(memory):
                sizes = {name: resident_megabytes(pid) for name, pid in robot.nodes().items()}
                memory.append({"minute": round(minutes), **sizes})
            with contextlib.suppress(subprocess.TimeoutExpired):
                driver.popen.wait(0.5)
        if driver.wait():
            sys.exit(f"The run ended early: {driver.output.strip().splitlines()[-1]}")
        stops = [line.partition("stopped: ")[2] for line in log.splitlines()]
    score = json.loads((folder / "results.json").read_text())
    run = {"minutes": round(minutes, 1), "stops": list(filter(None, stops)), "memory_mb": memory}
    return score | run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--model", default="k0")
    parser.add_argument("--blackout-ms", type=float, default=400)
    parser.add_argument("--noise-mm", type=float, default=0)
    parser.add_argument("--shots", default="validation")
    parser.add_argument("--record", default="false", metavar="FOLDER")
    options = parser.parse_args()
    os.environ.update(local_discovery())
    with (
        tempfile.TemporaryDirectory() as folder,
        private_domain() as domain,
        contextlib.redirect_stdout(sys.stderr),
    ):
        result = play(options, Path(folder), domain)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
