"""Runs on the robot's host of test_hosts.py, and starts the tracker on the other."""

import contextlib
import subprocess
import sys

from airhockey_policy.bringup import processes, wiring
from support.rig import PATIENT, rig_only
from support.system import Process

sensor_host, robot_address = sys.argv[1:]
plan = wiring.plan("robot", {"calibration": "identity", "record": "false"})
# Shared memory would carry messages between the two even with the link down.
SEPARATE_MEMORY = ["sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh"]
with rig_only() as rig, contextlib.ExitStack() as stack:
    next(node for node in plan.nodes if node.name == "mallet").parameters.update(PATIENT)
    for node in plan.processes():
        command, environment = processes.command_line(plan, node), {}
        if node.name == "tracker":
            remote = ["ip", "netns", "exec", sensor_host, "unshare", "--mount", *SEPARATE_MEMORY]
            command, environment = remote + command, {"ROS_STATIC_PEERS": robot_address}
        stack.enter_context(Process(command, rig.domain, **environment))
    rig.wait(lambda: rig.targets and rig.state and any(rig.ticks(5)))
    rig.arm()
    rig.start_moving()
    subprocess.run(["ip", "link", "set", "wire", "down"], check=True, timeout=10)
    rig.wait_until_stopped()
    rig.assert_braked_within_limits()
    print("after the cut:", rig.state)
