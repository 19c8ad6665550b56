"""A bag seen as a run of our system, tick by tick."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from airhockey_policy import topics
from airhockey_policy.recording.puck import RecordedPuck
from airhockey_policy.recording.refereeing import RecordedCalls, TickReferee
from airhockey_policy.recording.resampling import Sample, on_grid
from airhockey_policy.recording.roles import CAMERA_INFO, SENSOR, Roles
from airhockey_policy.recording.timeline import JOINTS, Tick, Timeline

__all__ = ["CAMERA_INFO", "SENSOR", "STEP_TOPICS", "Recording"]
STEP_TOPICS = topics.STEPS, topics.ATTACK_STEPS
# These are paired with the recorded tracker's messages, and mean nothing without them.
_BY_TICK = {topics.PUCK, topics.CLEAN_PUCK, topics.TARGET, *STEP_TOPICS}


class Recording(Roles):
    @property
    def has_tracker(self) -> bool:
        """Whether the ticks were recorded. If not, they are made from the sensor's samples."""
        return topics.PUCK in self.topics and not self.options.puck_frame

    @property
    def has_robot(self) -> bool:
        """If not, its shots went over an empty table."""
        return self.has_tracker or JOINTS in self.topics

    @cached_property
    def calls(self) -> RecordedCalls:
        calls = RecordedCalls()
        for _, entry, message in self.messages([topics.REFEREE] * self.has_tracker):
            with self.blaming(entry.topic):
                calls.add(topics.decode(message.data), entry.sent)
        return calls

    def ticks(self, without: Collection[str] = ()) -> Iterator[Tick]:
        """Yield each tick with the referee's calls. In lockstep, its times are simulated ones."""
        referee = TickReferee(self.setup, empty_table=not self.has_robot)
        simulated = self.has_tracker and bool(self._recorded("simulator"))
        ticks = self.calls.place(self._joined(without), referee, simulated)
        return _in_simulated_time(ticks) if self.lockstep and self.has_tracker else ticks

    def _joined(self, without: Collection[str]) -> Iterator[Tick]:
        apart = SENSOR, CAMERA_INFO, topics.CALIBRATION, topics.REFEREE
        roles = set(self.topics) - {*apart, *without}
        made: Iterator[tuple[int, str, int, Any]] = iter(())
        if not self.has_tracker:
            roles -= _BY_TICK
            grid = on_grid(RecordedPuck(self).samples(), self.setup)
            made = ((sample.time, topics.PUCK, sample.time, sample) for sample in grid)
        names = self.joint_names() if JOINTS in roles else None
        timeline = Timeline(self.namespace, names, self.setup)
        read = ((e.arrived, role, e.sent, message) for role, e, message in self.messages(roles))
        for arrived, role, sent, message in heapq.merge(read, made, key=lambda item: item[0]):
            with self.blaming(self.topics.get(role, role)):
                if isinstance(message, Sample):
                    tick = timeline.open_tick(message.point, arrived, arrived, arrived)
                else:
                    tick = timeline.add(role, message, arrived, sent)
            if tick:
                yield tick
        if tick := timeline.finish():
            yield tick


def _in_simulated_time(ticks: Iterator[Tick]) -> Iterator[Tick]:
    """The first tick keeps its date. An event takes the time of its tick."""
    shift = None
    for tick in ticks:
        shift = tick.time - tick.stamp if shift is None else shift
        tick.time = tick.sent = tick.stamp + shift
        tick.events = [event._replace(time=tick.time) for event in tick.events]
        yield tick
