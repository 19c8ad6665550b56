"""The puck in any bag: from TF, from a sensor's poses, or as our tracker published it."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from airhockey_policy import topics
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording import messages
from airhockey_policy.recording.resampling import Sample
from airhockey_policy.recording.roles import SENSOR, Roles, holds_bodies
from airhockey_policy.recording.transforms import Reading, Transforms
from airhockey_policy.table.geometry import Table
from airhockey_policy.topics import puck_position, stamp_of
from airhockey_policy.tracking.calibration import IDENTITY, load_calibration
from airhockey_policy.tracking.poses import BodyReader
from airhockey_policy.tracking.screening import Screen, ScreenSettings
from airhockey_policy.tracking.tracker import Tracker, TrackingSettings
from airhockey_policy.world import Setup

TF = "tf"
_TRACKED = (topics.CLEAN_PUCK, topics.PUCK)


def no_puck(path: Path, screen: Screen, remedy: str) -> AirHockeyError:
    reasons = ", ".join(f"{count} {reason}" for reason, count in screen.rejected.most_common())
    return AirHockeyError(f"{path} shows no puck on the table (samples: {reasons or 1}): {remedy}")


class RecordedPuck:
    """`role` says where it comes from. `calibration` takes its readings to the table frame.

    That is the source of one, as the tracker's parameter takes it.
    """

    def __init__(self, recording: Roles, images: bool = False) -> None:
        """With `images`, a camera counts as a sensor, for a live tracker to find the puck in."""
        self._recording, self._transforms = recording, Transforms(recording.bag)
        options = recording.options
        self.calibration = options.calibration or " ".join(recording.calibration.split())
        self.role, self.correction = self._choose(images), 0
        self.is_tracked = self.role in _TRACKED
        self._kind = recording.bag.topics.get(recording.topics.get(self.role, ""), "")
        # Whether only `readings` can make sense of its messages.
        self.is_indirect = self.role == TF or holds_bodies(self._kind)
        if self.is_tracked or (self.role == TF and options.table_frame):
            given = self.role == TF and options.calibration
            self.calibration = options.calibration if given else IDENTITY

    def readings(self) -> Iterator[Reading]:
        options = self._recording.options
        if self.role == TF:
            yield from self._transforms.readings(options.puck_frame, options.table_frame)
            return
        if self.is_indirect:
            yield from self._bodies()
            return
        for _, entry, message in self._recording.messages([self.role]):
            if self.is_tracked:
                puck = puck_position(message)
                position = puck and (*puck, 0.0)
            else:
                point = message.point if hasattr(message, "point") else message.pose.position
                position = point.x, point.y, point.z
            yield Reading(entry.arrived, stamp_of(message), position)

    def samples(self, table: Table | None = None) -> Iterator[Sample]:
        """Yield the screened readings, spaced by their stamps from the arrival of the first.

        Afterwards, `correction` takes their times to those of `Roles.clock_shift`.
        """
        setup = self._recording.setup
        tracker, count = self._tracker(replace(setup, table=table or setup.table)), 0
        transits = array("q")
        for arrived, stamp, position in self.readings():
            if stamp:
                transits.append(arrived - stamp)
            time = stamp + transits[0] if stamp else arrived
            if tracker.accepts(position, time, time):
                point = tracker.screen.locate(position, time / 1e9)
                count += point is not None
                yield Sample(time, point)
        if count < 2:
            remedy = "check table_frame, or the calibration with its up_axis and units"
            raise no_puck(self._recording.bag.path, tracker.screen, remedy)
        self.correction = self._recording.clock_shift(transits) - sum(transits[:1])

    def _bodies(self) -> Iterator[Reading]:
        recording, problem, found = self._recording, None, False
        reader = BodyReader(self._kind.rpartition("/")[2], recording.options.puck_body)
        for _, entry, message in recording.messages([self.role]):
            with recording.blaming(entry.topic):
                try:
                    positions, stamp = reader.read(message), stamp_of(message)
                except AirHockeyError as error:  # The puck may yet come.
                    problem = f"{recording.bag.path}: {entry.topic} {error}"
                    continue
            found |= any(positions)
            yield from (Reading(entry.arrived, stamp, position) for position in positions)
        if problem and not (found and recording.options.puck_body):
            raise AirHockeyError(problem)

    def _tracker(self, setup: Setup) -> Tracker:
        options = self._recording.options
        settings = TrackingSettings(**vars(self._recording.settings("tracker", ScreenSettings())))
        if self.is_tracked:
            identity = load_calibration(IDENTITY, "mocap")
            return Tracker(setup, identity, replace(settings, repeat_is_lost=False))
        calibration = load_calibration(self.calibration, "mocap", options.up_axis, options.units)
        return Tracker(setup, calibration, settings)

    def _choose(self, images: bool) -> str:
        recording, options = self._recording, self._recording.options
        if options.puck_frame:
            if options.table_frame or self.calibration:
                return TF
            raise self._error("give the option table_frame too, or a calibration")
        if options.table_frame:
            raise self._error("give the option puck_frame too")
        kind = recording.bag.topics.get(recording.topics.get(SENSOR, ""))
        sensed = kind is not None and (images or kind not in messages.IMAGES)
        if sensed and self.calibration:
            return SENSOR
        if tracked := next((role for role in _TRACKED if role in recording.topics), None):
            return tracked
        frames = "the options puck_frame and table_frame"
        if sensed:
            remedy = f"give the option calibration, a file or {IDENTITY}"
            remedy += f", or {frames}" * bool(self._transforms.topics)
            raise self._error(f"{recording.topics[SENSOR]} lacks {topics.CALIBRATION}, so {remedy}")
        if self._transforms.topics:
            raise self._error(f"say which frames are the puck and the table, with {frames}")
        raise recording.lack(topics.PUCK if kind else SENSOR)

    def _error(self, remedy: str) -> AirHockeyError:
        frames = f". {self._transforms.describe()}" if self._transforms.topics else ""
        return AirHockeyError(f"{self._recording.bag.path}: {remedy}{frames}")
