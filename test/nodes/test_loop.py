"""The loop's calls beneath rclpy's public interface, so that a release which changes one fails."""

import sys

from support.paths import needs_ros
from support.system import Process, private_domain

pytestmark = needs_ros
ECHO = """
import rclpy
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from airhockey_policy.ros import wire
from airhockey_policy.ros.loop import Inbox, Loop

rclpy.init()
loop, node, heard = Loop(), Node("echo"), {}
loop.add(node)
inbox = Inbox(node, String, "words", wire.LATCHED)
loop.listen(inbox, lambda message: heard.update(inbox=(message.data, inbox.publishers())))
node.create_subscription(String, "words", lambda m: heard.update(executor=m.data), wire.LATCHED)
loop.answer(node, Trigger, "ask", lambda r: heard.update(sent=r.sent > 0) or Trigger.Response())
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
