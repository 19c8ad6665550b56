"""The instrumented tracker and mallet in one process with the policy."""

from __future__ import annotations

from airhockey_policy.nodes import composed
from airhockey_policy.nodes.instrumented.mallet import MalletNode
from airhockey_policy.nodes.instrumented.tracker import TrackerNode


class ComposedNode(composed.ComposedNode):
    tracker = TrackerNode
    mallet = MalletNode
