"""The tracker's ticks, and how many show the puck: in bursts, large images and simulated time."""

import contextlib
import itertools
import math
import os
import time

import cv2
import numpy as np

from airhockey_policy.bringup import processes, wiring
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.tracking.calibration import Calibration

SECONDS, WARM_UP = 4, 1.5


@contextlib.contextmanager
def tracker(node, label, rate=1.0, **arguments):
    """Yield a function that sleeps until a time since the start, and says whether to go on."""
    from geometry_msgs.msg import PoseArray

    plan = wiring.plan("robot", {"record": "false", "calibration": "identity"} | arguments)
    plan.nodes[:] = [entry for entry in plan.nodes if entry.name == "tracker"]
    ticks = []
    listener = node.node.create_subscription(PoseArray, "puck", ticks.append, 1000)
    with open(os.devnull, "w") as log, processes.started(plan, log):
        node.spin(30, lambda: node.node.count_publishers("puck"))
        node.spin(1)
        start, first = time.monotonic(), []

        def wait(seconds):
            while (left := start + seconds - time.monotonic()) > 0:
                node._executor.spin_once(timeout_sec=left)
            first.append(len(ticks) if seconds < WARM_UP else first[-1])
            return seconds < WARM_UP + SECONDS

        yield wait
    node.node.destroy_subscription(listener)
    node.spin(30, lambda: not node.node.count_publishers("puck"))
    seen = [bool(tick.poses) for tick in ticks[first[-1] :]]
    print(f"{label}: {len(seen) / SECONDS / rate:.1f} ticks a second, {np.mean(seen):.1%} visible")


def pose(stamp):
    from geometry_msgs.msg import PoseStamped

    from airhockey_policy.ros.wire import to_stamp

    message = PoseStamped()
    message.header.stamp, point = to_stamp(round(stamp * 1e9)), message.pose.position
    point.x, point.y = 0.4 + 0.3 * math.cos(2 * stamp), 0.3 * math.sin(2 * stamp)
    return message


def bursts(client, poses, pause):
    with tracker(client, f"120 Hz in bursts every {1000 * pause:.0f} ms") as wait:
        epoch, sent = time.time(), 0
        for now in itertools.takewhile(wait, itertools.count(0, pause)):
            for sent in range(sent + 1, int(120 * now) + 1):  # noqa: B020
                poses.publish(pose(epoch + sent / 120))


def simulated(client, poses, rate, clock_every):
    from rosgraph_msgs.msg import Clock

    clock = client.node.create_publisher(Clock, "/clock", 10)
    label = f"{rate} times real time, /clock every {10 * clock_every} ms"
    with tracker(client, label, rate, use_sim_time="true") as wait:
        for step in itertools.takewhile(lambda n: wait(n / 100 / rate), itertools.count()):
            message = pose(100 + step / 100)
            if step % clock_every == 0:
                clock.publish(Clock(clock=message.header.stamp))
            poses.publish(message)


def camera(client):
    from sensor_msgs.msg import CameraInfo, Image

    scale = 2.1 / 640
    matrix = [[scale, 0, -1.05], [0, -scale, 240 * scale], [0, 0, 1]]
    picture = cv2.circle(np.full((480, 640, 3), 235, np.uint8), (200, 200), 10, (30, 30, 200), -1)
    frame = Image(height=480, width=640, encoding="bgr8", step=640 * 3)
    frame.data.frombytes(picture.tobytes())
    images = client.node.create_publisher(Image, "/camera/image", 5)
    infos = client.node.create_publisher(CameraInfo, "/camera/camera_info", 5)
    arguments = {"tracker": "camera", "puck_topic": "/camera/image"}
    arguments["calibration"] = " ".join(Calibration("camera", matrix).to_json().split())
    with tracker(client, "640x480 at 30 Hz, reliable", **arguments) as wait:
        for _ in itertools.takewhile(wait, itertools.count(0, 1 / 30)):
            frame.header = pose(time.time()).header
            infos.publish(CameraInfo(width=640, height=480))
            images.publish(frame)


def main():
    os.environ.update(wiring.local_discovery())
    choose_transport()
    from geometry_msgs.msg import PoseStamped

    from airhockey_policy.ros.client import connect

    with connect("/airhockey") as client:
        poses = client.node.create_publisher(PoseStamped, "puck/raw", 20)
        for pause in (0.03, 0.05, 0.06):
            bursts(client, poses, pause)
        for rate, clock_every in ((0.3, 1), (3, 1), (1, 10)):
            simulated(client, poses, rate, clock_every)
        camera(client)


if __name__ == "__main__":
    main()
