"""Start and kill other ROS programs beside an armed `robot`, and time its commands and its start.

The driver and the sensor are the stand-ins of robot_mode.py. DDS stays on this machine.
"""

import argparse
import contextlib
import json
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from airhockey_policy.bringup.wiring import local_discovery
from airhockey_policy.ros.transport import choose_transport

SHELL = os.environ | local_discovery()
os.environ.update(local_discovery())
choose_transport()

import robot_mode  # noqa: E402
from trajectory_msgs.msg import JointTrajectory  # noqa: E402

from airhockey_policy.common.errors import AirHockeyError  # noqa: E402
from airhockey_policy.ros import wire  # noqa: E402
from airhockey_policy.ros.client import connect  # noqa: E402
from airhockey_policy.ros.loop import Inbox  # noqa: E402

from support.system import AIRHOCKEY, HANG_SECONDS, Process, private_domain, up  # noqa: E402  # isort: skip

# A program of the lab's own, with Fast DDS as it comes: shared memory included.
STRANGER = """
import rclpy, sys
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import JointState
rclpy.init()
node, heard = rclpy.create_node("stranger"), set()
for kind, topic in ((PoseArray, "/airhockey/puck"), (JointState, "/lbr/joint_states")):
    node.create_subscription(kind, topic, lambda _, topic=topic: heard.add(topic), 10)
while len(heard) < 2:
    rclpy.spin_once(node)
print("listening", flush=True)
if sys.argv[1:]:
    rclpy.spin(node)
"""
AS_IT_COMES = {
    name: SHELL.get(name, "") for name in os.environ if os.environ[name] != SHELL.get(name)
}


def stranger(domain, *words):
    return Process([sys.executable, "-c", STRANGER, *words], domain, **AS_IT_COMES)


def arm(client, robot):
    deadline = time.monotonic() + HANG_SECONDS / 6
    while True:
        try:
            client.trigger("mallet/arm")
        except AirHockeyError as error:
            if robot.ended or time.monotonic() > deadline:
                sys.exit(f"{error}\n{robot.output}")
            time.sleep(0.05)
        else:
            return robot.wait_for_output("active")


def disturb(options, domain, client, commands, arguments):
    tools = ["doctor"], ["set", "mallet", "speed_scale", "1"], ["set", "tracker", "noise_mm", "0"]
    times, kill_every = [], max(options.starts // max(options.kills, 1), 1)
    with up(domain, "robot", *arguments) as robot:
        arm(client, robot)
        commands.take_all()
        for number in range(options.starts):
            ours = [*AIRHOCKEY, *tools[number // 2 % 3]]
            with stranger(domain) if number % 2 else Process(ours, domain) as program:
                program.wait()
            if number % kill_every == 0 and number // kill_every < options.kills:
                with stranger(domain, "stay") as victim:
                    victim.wait_for_output("listening")
                    victim.popen.send_signal(signal.SIGKILL)
            times += [received.sent for received in commands.take_all()]
        stops = [line.partition("stopped: ")[2] for line in robot.output.splitlines()]
    gaps = np.diff(times) / 1e6
    return {
        "commands": len(times),
        "gaps_over_60_ms": gaps[gaps > 60].round().tolist(),
        "longest_gap_ms": round(gaps.max(), 1),
        "stops": list(filter(None, stops)),
    }


def seconds_until_ready(domain, client, commands, arguments):
    """From the launch to the first command, for an operator who arms as soon as that is granted."""
    commands.take_all()
    start = time.time_ns()
    with up(domain, "robot", *arguments) as robot:
        arm(client, robot)
    return round((commands.take().sent - start) / 1e9, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=200, help="of other programs")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--launches", type=int, default=20, help="of `robot` itself")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        private_domain() as domain,
        contextlib.redirect_stdout(sys.stderr),
        robot_mode.stand_ins(Path(folder), domain, 0, "wild_validation") as (_, arguments),
        connect("/airhockey", domain) as client,
    ):
        topic = robot_mode.REMAPS["joint_trajectory"]
        lab = domain, client, Inbox(client.node, JointTrajectory, topic, wire.BUFFERED, raw=True)
        result = disturb(options, *lab, [*arguments, f"record:={folder}/bag"])
        result["ready_s"] = [
            seconds_until_ready(*lab, [*arguments, f"record:={folder}/bag{number}"])
            for number in range(options.launches)
        ]
    print(json.dumps(result))


if __name__ == "__main__":
    main()
