"""Tracker, policy and mallet in one process, each handing its result straight to the next."""

from __future__ import annotations

from airhockey_policy.nodes.mallet import MalletNode
from airhockey_policy.nodes.policy import PolicyNode
from airhockey_policy.nodes.tracker import TrackerNode
from airhockey_policy.ros.loop import Loop


class ComposedNode:
    tracker: type[TrackerNode] = TrackerNode
    mallet: type[MalletNode] = MalletNode

    def __init__(self, loop: Loop) -> None:
        # The mallet is made first, so that it is the first to finish, and brakes.
        mallet = self.mallet(loop, composed=True)
        self.tracker(loop, PolicyNode(loop, mallet))
