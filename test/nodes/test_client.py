"""`airhockey arm` and `stop`, when two nodes answer to the mallet's name."""

import contextlib
import threading

import pytest

from airhockey_policy import topics
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.world.driver_checks import ASKING
from support.paths import needs_ros
from support.system import HANG_SECONDS, private_domain

pytestmark = needs_ros


@contextlib.contextmanager
def mallet(client, name, refusals=()):
    """One machine runs only one real mallet node of a name. Yields the services called."""
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.node import Node
    from std_srvs.srv import Trigger

    context, calls, refusals = client.node.context, [], list(refusals)
    node = Node("mallet", namespace="/airhockey", context=context, enable_rosout=False)

    def offer(service, text):
        def answer(*_):
            calls.append(service)
            if service == topics.ARM and refusals:
                return Trigger.Response(success=False, message=refusals.pop())
            return Trigger.Response(success=True, message=text)

        node.create_service(Trigger, service, answer)

    offer(topics.ARM, "homing")
    offer(topics.STOP, f"stopped {name}")
    offer(topics.LAST_STOP, topics.encode(seconds_ago=None, node=name))
    executor, done = SingleThreadedExecutor(context=context), threading.Event()
    executor.add_node(node)

    def serve():
        while not done.is_set():
            executor.spin_once(timeout_sec=0.05)

    (thread := threading.Thread(target=serve)).start()
    try:
        yield calls
    finally:
        done.set()
        thread.join()
        node.destroy_node()


def test_two_mallets_are_both_named_and_both_stopped_and_one_alone_arms():
    from airhockey_policy.ros.client import connect

    with (
        private_domain() as domain,
        connect("/airhockey", domain) as client,
        mallet(client, "the real one", [ASKING]) as real,
    ):
        with mallet(client, "the simulated one") as simulated:
            with pytest.raises(AirHockeyError, match="the real one; the simulated one"):
                client.trigger(topics.ARM)
            assert topics.ARM not in real + simulated
            reply = client.trigger(topics.STOP)
            assert "stopped the real one" in reply
            assert "stopped the simulated one" in reply
        assert client.spin(HANG_SECONDS, lambda: client.count_mallets() == 1)
        assert client.trigger(topics.ARM) == "homing"
        assert real.count(topics.ARM) == 2  # It was still asking its driver.
