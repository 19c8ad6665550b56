"""Publishing what a model was told and answered, for an exact replay."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from airhockey_policy import topics
from airhockey_policy.policy.actor import Step
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.table.geometry import Point


class StepOutput:
    def __init__(self, node: BaseNode[Any], topic: str) -> None:
        self._publisher = node.create_publisher(Float64MultiArray, topic, wire.QUEUED)
        self._width = width = topics.step_size(len(node.setup.robot.chain))
        self._rows = Float64MultiArray()
        self._rows.layout.dim = [MultiArrayDimension(label=topics.STEPS_LABEL)]
        self._rows.layout.dim.append(MultiArrayDimension(size=width, stride=width))

    def publish(self, acted: Sequence[tuple[Step, Point]]) -> None:
        if acted and self._publisher.get_subscription_count():
            rows = self._rows.layout.dim[0]
            rows.size, rows.stride = len(acted), len(acted) * self._width
            self._rows.data = [value for step, answer in acted for value in step.to_row(answer)]
            self._publisher.publish(self._rows)
