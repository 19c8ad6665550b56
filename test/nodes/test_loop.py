"""The loop's calls beneath rclpy's public interface, so that a release which changes one fails."""

import sys

import pytest

from support.paths import needs_ros
from support.system import Process, private_domain

pytestmark = needs_ros
ECHO = """
import rclpy, time
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from airhockey_policy.ros import wire
from airhockey_policy.ros.loop import Inbox, Loop

rclpy.init()
started = time.time_ns()
loop, node, heard = Loop(), Node("echo"), {}
loop.add(node)
inbox = Inbox(node, String, "words", wire.LATCHED)
loop.listen(inbox, lambda message: heard.update(inbox=(message.data, inbox.publishers())))
node.create_subscription(String, "words", lambda m: heard.update(executor=m.data), wire.LATCHED)

def answer(request):
    # Fast DDS gives the sender's time as that of arrival. Ours is from before the request was made.
    heard.update(sent=started - 10**9 < request.arrived < request.sent)
    return Trigger.Response()

loop.answer(node, Trigger, "ask", answer)
node.create_publisher(String, "words", wire.LATCHED).publish(String(data="hello"))
client = node.create_client(Trigger, "ask")
loop.every(0.05, lambda: client.call_async(Trigger.Request()))
loop.run(lambda: len(heard) == 3)
assert heard == {"inbox": ("hello", 1), "executor": "hello", "sent": True}, heard
loop.close()
"""


def test_the_wait_set_serves_inboxes_services_alarms_and_the_executor():
    with private_domain() as domain, Process([sys.executable, "-c", ECHO], domain) as process:
        assert process.wait() == 0


@pytest.mark.parametrize(
    ("received", "sent", "arrived"),
    [
        pytest.param(900, 5, 900, id="Fast DDS"),
        pytest.param(1001, 800, 800, id="Cyclone gives the time of the take"),
        pytest.param(0, 800, 800, id="Cyclone on Humble gives none"),
        pytest.param(0, 5, 700, id="the sender's clock is behind"),
        pytest.param(0, 5000, 1000, id="the sender's clock is ahead"),
        pytest.param(0, 0, 1000, id="no time at all"),
    ],
)
def test_a_message_has_a_time_of_arrival_on_our_own_clock(received, sent, arrived):
    from airhockey_policy.ros.loop import arrival

    assert arrival(received, sent, asked=1000, emptied=700) == arrived
