"""Tracker, policy and mallet in one process, each handing its result straight to the next."""

from __future__ import annotations

from airhockey_policy.nodes.mallet import MalletNode
from airhockey_policy.nodes.policy import PolicyNode
from airhockey_policy.nodes.tracker import TrackerNode
from airhockey_policy.ros.loop import Loop


class ComposedNode:
    def __init__(self, loop: Loop) -> None:
        # The mallet is made first, so that it is the first to finish, and brakes.
        mallet = MalletNode(loop, composed=True)
        TrackerNode(loop, PolicyNode(loop, mallet))
