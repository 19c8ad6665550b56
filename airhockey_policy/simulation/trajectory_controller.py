"""ros2_control's joint trajectory controller, set to start each message from its last command."""

from __future__ import annotations

from airhockey_policy.arm.trajectory import Receipt, Trajectory, interpolate
from airhockey_policy.common.arrays import Floats, Ints


class TrajectoryController:
    """For one arm, or a batch that shares its times. A pause is a gap between calls of `update`.

    From Jazzy on it samples one cycle ahead, and dates its last command one cycle back. On
    `humble` it does neither. Lyrical is as Jazzy once `allow_trajectory_replacement` is off.

    Attributes:
        scaling: the share of real time by which a trajectory advances, as under a speed slider.
    """

    def __init__(self, joints: Floats, cycle: float, humble: bool = False) -> None:
        self.scaling = 1.0
        self._cycle, self._humble = cycle, humble
        self._output = joints.copy()
        self._times, self._points = [0.0], [self._output]
        self._waiting: Trajectory | None = None
        self._updated: float | None = None
        self._started = self._behind = 0.0

    @property
    def receipt(self) -> Receipt:
        """What `~/controller_state` tells of the last cycle."""
        return Receipt(self._updated or 0.0, self._started, self._behind)

    def place(self, joints: Floats, rows: Ints | slice) -> None:
        """Put these arms of a batch at rest."""
        for point in (
            self._output,
            *self._points,
            *(self._waiting or Trajectory(0, (), ())).points,
        ):
            point[rows] = joints

    def receive(self, message: Trajectory, now: float) -> bool:
        """Return False for a message that ends in the past. Of several, a cycle takes the last."""
        if message.stamp and message.stamp + message.times[-1] < now:
            return False
        self._waiting = message
        return True

    def update(self, now: float) -> Floats:
        """Run the cycle at `now`, on the controller's clock, and return its command."""
        before = now - self._cycle if self._updated is None else self._updated
        self._updated = now
        self._behind += (1 - self.scaling) * (now - before)
        if message := self._waiting:
            self._waiting, self._started, self._behind = None, message.stamp or now, 0.0
            self._times, self._points = list(message.times), list(message.points)
            # The last command counts only until the first point. After that, there is no blending.
            if (since := (now if self._humble else before) - self._started) < self._times[0]:
                self._times.insert(0, since)
                self._points.insert(0, self._output)
        time = now - self._started - self._behind + (0.0 if self._humble else self._cycle)
        self._output = interpolate(self._times, self._points, time)
        return self._output
