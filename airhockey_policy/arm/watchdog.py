"""The faults that stop a moving arm. Times are steady-clock seconds."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.settings import setting
from airhockey_policy.table.geometry import ticks

# Under a user's own profile, Fast DDS's shared memory can hold up a publisher for 333 ms while
# processes discover each other. That is over with the second round of announcements, after 3 s.
_HOLD_UP_MS = 500.0
_DISCOVERY_S = 5.0
# An arm that has stood for longer, waiting for its controller, must not start by itself.
_LONGEST_HOLD_S = 2.0


@dataclass(frozen=True)
class WatchdogSettings:
    joint_timeout_ms: float = setting(
        100.0, "Joint states older than this are stale", unit="ms", low=20, high=5000
    )
    target_timeout_ms: float = setting(
        150.0, "The policy is silent after this long", unit="ms", low=40, high=5000
    )
    max_following_error: float = setting(
        0.05, "Largest distance of a joint from its recent commands", unit="rad", low=0.002, high=1
    )
    following_window_ms: float = setting(
        200.0, "How far back those commands go", unit="ms", low=40, high=5000
    )
    max_clock_jump_ms: float = setting(
        500.0, "Largest step of the ROS clock or the driver's", unit="ms", low=50, high=60_000
    )
    max_mallet_error_mm: float = setting(
        22.0,
        "Largest distance of the measured mallet from its recent commands, or from its height",
        unit="mm",
        low=5,
        high=2000,
    )

    @property
    def settling_time(self) -> float:
        """For how many seconds after launch the start-up alone could trip these limits."""
        tightest = min(self.joint_timeout_ms, self.target_timeout_ms)
        return _DISCOVERY_S if tightest < _HOLD_UP_MS else 0.0


class Watchdog:
    """Each check returns the reason to stop, or an empty string."""

    def __init__(self, settings: WatchdogSettings, tip_height: float) -> None:
        self._settings, self._tip_height = settings, tip_height
        self.joints_heard = self.target_heard = self.flowed_at = -math.inf
        self._commands: deque[Floats] = deque(maxlen=ticks(settings.following_window_ms))
        self._tips: deque[Sequence[float]] = deque(maxlen=self._commands.maxlen)
        self._offsets: dict[str, float] = {}

    def stale_joints(self, now: float) -> bool:
        return now - self.joints_heard > self._settings.joint_timeout_ms / 1000

    def silence(self, now: float, joint_problem: str = "") -> str:
        settings = self._settings
        if self.stale_joints(now):
            detail = joint_problem or "is the driver running?"
            return (
                f"joint states are stale, none usable in {settings.joint_timeout_ms:g} ms: {detail}"
            )
        if now - self.target_heard > settings.target_timeout_ms / 1000:
            return (
                f"targets are stale, none in {settings.target_timeout_ms:g} ms: "
                "are the policy and the tracker running?"
            )
        return ""

    def stall(self, since_command: float) -> str:
        """Messages that queued during our own stall would otherwise pass for fresh ones."""
        if since_command > self._settings.target_timeout_ms / 1000:
            return f"the mallet node stalled for {1000 * since_command:.0f} ms"
        return ""

    def hold(self, now: float) -> str:
        """`flowed_at` is when a step could last be sent."""
        longest = _LONGEST_HOLD_S + self._settings.joint_timeout_ms / 1000
        if now - self.flowed_at > longest:
            return f"the controller has taken no command in {longest:g} s: is it active?"
        return ""

    def clock_jump(self, clock: str, time: float, now: float) -> str:
        offset = time - now
        jump, self._offsets[clock] = offset - self._offsets.get(clock, offset), offset
        if abs(jump) > self._settings.max_clock_jump_ms / 1000:
            return f"{clock} jumped by {jump:+.2f} s"
        return ""

    def following_error(self, command: Floats, measured: Floats) -> str:
        """Compare with the span of recent commands, so that a driver's lag is no error."""
        self._commands.append(command)
        recent = np.array(self._commands)
        errors = np.maximum(recent.min(0) - measured, measured - recent.max(0))
        if errors.max() > self._settings.max_following_error:
            return (
                f"following error of {errors.max():.3f} rad on joint {errors.argmax() + 1}: "
                "is the arm blocked, or its controller inactive?"
            )
        return ""

    def mallet_error(
        self, command: Sequence[float], measured: Sequence[float], playing: bool
    ) -> str:
        """Both are the mallet's (x, y, z). A joint's small error is a large one out there."""
        self._tips.append(command)
        limit = self._settings.max_mallet_error_mm / 1000
        if playing and abs(height := measured[2] - self._tip_height) > limit:
            found = f"{1000 * abs(height):.0f} mm too {'low' if height < 0 else 'high'}"
        else:
            spans = zip(zip(*self._tips, strict=True), measured, strict=True)
            error = math.hypot(*(max(min(s) - at, at - max(s), 0) for s, at in spans))
            if error <= limit:
                return ""
            found = f"{1000 * error:.0f} mm from its recent commands"
        return f"following error of the mallet, {found}: is the arm blocked, or a joint drifting?"

    def forget_latest(self) -> None:
        """Make room for the next command, so that the older ones stay for one tick more."""
        if self._commands and self._tips:
            self._commands.pop()
            self._tips.pop()

    def restart(self, now: float) -> None:
        """Forget what happened before the arm was armed."""
        self.joints_heard = self.target_heard = self.flowed_at = now
        self._commands.clear()
        self._tips.clear()
        self._offsets.clear()
