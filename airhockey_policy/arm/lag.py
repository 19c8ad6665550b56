"""How far the arm has fallen behind its commands, and how long it needs to catch up.

Commands can be lost on the way, and the driver then holds the last that it got. So only the
measured arm tells where the next command starts from.
"""

from __future__ import annotations

from operator import truediv

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.limiter import MAX_SPEED_FRACTION
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import PERIOD, ticks

# By how many seconds a moving arm trails its commands when it gets them all. That is learnt.
_FIRST_LAG = 0.1
_LONGEST_LAG = 0.2
_LAG_MARGIN = 1.25
_LEARNING_RATE = 0.1
_BRISK = 0.3
_STILL = 0.05
# An old reading does not show that the arm has kept moving since.
_FRESH = 0.03
_FADED = 0.07
# From rest, a driver's 40 ms filter takes this share of the speed limits within the acceleration
# limits.
_CATCH_UP = 0.35
# An arm that is still behind after this long is not on its way, whatever its speed reads.
_PATIENCE = ticks(1000)


class Lag:
    """Told of each command as it goes out.

    Attributes:
        duration: the seconds that the command must be given.
        must_wait: whether the commands should brake until the arm has caught up.
        catching_up: whether the arm is behind, but on its way.
    """

    def __init__(self, leash: float, speed_limits: Floats) -> None:
        """`leash` is how far behind, in radians, a joint may be while the commands go on."""
        self._leash, self._usual = leash, _FIRST_LAG
        self._speeds = speed_limits.tolist()
        self.reset()

    def reset(self) -> None:
        self.duration, self.must_wait, self.catching_up = PERIOD, False, False
        self._ticks_behind = 0

    def update(self, command: Floats, joints: JointReading, age: float, speed_share: float) -> None:
        """`age` is that of the reading, and `speed_share` the most that catching up may use."""
        trust = min(max((_FADED - age) / (_FADED - _FRESH), 0.0), 1.0)
        # An arm that is catching up moves too, so its motion then explains nothing.
        lag = _LAG_MARGIN * self._usual * trust if self.duration == PERIOD else 0.0
        speeds = joints.velocity.tolist()
        arm = zip(command.tolist(), joints.position.tolist(), speeds, strict=True)
        gaps = [abs(to - at) - lag * abs(speed) * ((to - at) * speed > 0) for to, at, speed in arm]
        seconds = max(map(truediv, gaps, self._speeds))
        if seconds <= MAX_SPEED_FRACTION * PERIOD:
            self.reset()
            return
        self.duration = seconds / min(_CATCH_UP, speed_share)
        self._ticks_behind += 1
        self.catching_up = max(map(abs, speeds)) > _STILL and self._ticks_behind <= _PATIENCE
        self.must_wait = (self.must_wait and self.catching_up) or max(gaps) > self._leash

    def learn(self, command: Floats, joints: JointReading) -> None:
        """Call this after `update`, when there is time."""
        square = float(joints.velocity @ joints.velocity)
        if self.duration == PERIOD and square > _BRISK**2:
            lag = float((command - joints.position) @ joints.velocity) / square
            self._usual += _LEARNING_RATE * (min(max(lag, PERIOD), _LONGEST_LAG) - self._usual)
