"""Following a running system for display. It only listens, and never holds a sender up."""

from __future__ import annotations

import os
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from airhockey_policy import topics
from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.recording.timeline import JOINTS, SETTINGS_TOPICS, Timeline
from airhockey_policy.ros import wire
from airhockey_policy.ros.base import BaseNode
from airhockey_policy.ros.calls import CallListener
from airhockey_policy.ros.loop import Inbox, take_in_order
from airhockey_policy.tools.live_view.view import View

_NICENESS = 10
_SILENT = 1.0
_GONE_NS = 4 * 10**9


class Watcher:
    def __init__(self, node: BaseNode[Any]) -> None:
        os.nice(_NICENESS)
        settings = node.settings
        self._kinematics = node.setup.kinematics
        self._timeline = Timeline(node.get_namespace(), settings.names(), node.setup)
        self._calls = CallListener(node)
        self._view, self._heard = View(node.setup), 0.0
        latched = (*SETTINGS_TOPICS, topics.MODEL, topics.MALLET_STATE, topics.ACTIVITY)
        self._inboxes = {name: Inbox(node, String, name, wire.LATCHED) for name in latched}
        for name, kind in (
            (topics.PUCK, PoseArray),
            (topics.CLEAN_PUCK, PoseArray),
            (topics.TARGET, PointStamped),
            (topics.OPPONENT, PointStamped),
            (topics.DIAGNOSTICS, DiagnosticArray),
        ):
            self._inboxes[name] = Inbox(node, kind, name, wire.BUFFERED)
        self._inboxes[JOINTS] = Inbox(node, JointState, settings.joint_states_topic, wire.SENSOR)
        self._memory = Inbox(node, Float64MultiArray, topics.MEMORY, wire.SENSOR)
        self._crossing = Inbox(node, Float64MultiArray, topics.CROSSING, wire.SENSOR)

    def look(self) -> View:
        """Take in what has arrived, and return how things stand."""
        view, timeline = self._view, self._timeline
        view.show_calls(self._calls.read())
        for role, received in take_in_order(self._inboxes):
            if tick := timeline.add(role, *received):
                view.show_tick(tick)
                self._heard = time.monotonic()
        if (model := timeline.model.get("source", "")) != view.model:
            view.model, view.memory = model, []
        if memory := self._memory.take():
            view.memory = list(memory.message.data)
        if crossing := self._crossing.take():
            view.crossing = list(crossing.message.data)
        if timeline.joints:
            view.pose = self._kinematics.pose(timeline.joints.position)
        now, (place, moved) = time.time_ns(), timeline.far_mallet or (None, 0)
        view.far_mallet = place if now - moved < _GONE_NS else None
        # A latched state outlives a node that was killed.
        gone = now - timeline.heard.get("mallet", now) > _GONE_NS
        view.settings, view.state = timeline.settings, ArmStatus() if gone else timeline.state
        view.live = time.monotonic() - self._heard < _SILENT
        return view
