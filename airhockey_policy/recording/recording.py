"""A bag seen as a run of our system, tick by tick."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterator
from typing import Any

from airhockey_policy import topics
from airhockey_policy.recording.puck import RecordedPuck
from airhockey_policy.recording.resampling import Sample, on_grid
from airhockey_policy.recording.roles import CAMERA_INFO, SENSOR, Roles
from airhockey_policy.recording.timeline import JOINTS, Tick, Timeline

__all__ = ["CAMERA_INFO", "SENSOR", "STEP_TOPICS", "Recording"]
STEP_TOPICS = topics.STEPS, topics.ATTACK_STEPS
# These are paired with the recorded tracker's messages, and mean nothing without them.
_BY_TICK = {topics.PUCK, topics.CLEAN_PUCK, topics.TARGET, topics.REFEREE, *STEP_TOPICS}


class Recording(Roles):
    @property
    def has_tracker(self) -> bool:
        """Whether the ticks were recorded. If not, they are made from the sensor's samples."""
        return topics.PUCK in self.topics and not self.options.puck_frame

    @property
    def has_robot(self) -> bool:
        """If not, its shots went over an empty table."""
        return self.has_tracker or JOINTS in self.topics

    def ticks(self, without: Collection[str] = ()) -> Iterator[Tick]:
        roles = set(self.topics) - {SENSOR, CAMERA_INFO, topics.CALIBRATION, *without}
        made: Iterator[tuple[int, str, int, Any]] = iter(())
        if not self.has_tracker:
            roles -= _BY_TICK
            grid = on_grid(RecordedPuck(self).samples(), self.setup)
            made = ((sample.time, topics.PUCK, sample.time, sample) for sample in grid)
        timeline = Timeline(
            self.namespace,
            self.joint_names() if JOINTS in roles else None,
            refereed=topics.REFEREE in roles,
            setup=self.setup,
        )
        read = ((e.arrived, role, e.sent, message) for role, e, message in self.messages(roles))
        for arrived, role, sent, message in heapq.merge(read, made, key=lambda item: item[0]):
            with self.blaming(self.topics.get(role, role)):
                if isinstance(message, Sample):
                    tick = timeline.open_tick(message.point, arrived, arrived)
                else:
                    tick = timeline.add(role, message, arrived, sent)
            if tick:
                yield tick
        with self.blaming(topics.REFEREE):
            tick = timeline.finish()
        if tick:
            yield tick
