"""What a run shows about its tracker and its latency, gathered tick by tick."""

from __future__ import annotations

from array import array
from collections import defaultdict, deque

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.recording.shots import NOISE_PER_MEDIAN, RecordedShot, injected_text
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.rules.scoreboard import Tally
from airhockey_policy.table.geometry import PERIOD, Point, ticks
from airhockey_policy.tracking.faults import FaultSettings

_TICK_MS = 1000 * PERIOD
_FLICKER_TICKS = 2
_NOISE = "White noise, from second differences"
_UNEVEN = 2.5
# A setting without a shot that lasted less, as while a slider moves, is not listed.
_FEWEST_TICKS = ticks(2000)


class _Tracking:
    """What the policy received under one setting of the tracker."""

    def __init__(self) -> None:
        self.ticks = self.in_shots = 0
        self._recent: deque[Point] = deque(maxlen=3)
        self._curvatures = array("f")
        self._noises = array("f")
        self._blackouts = array("i")

    def add_sample(self, seen: Point | None, continues: bool) -> None:
        self.ticks += 1
        if seen is None or not continues:
            self._recent.clear()
        self._recent.extend([seen] if seen else [])
        if len(self._recent) == 3:
            self._curvatures.extend(
                abs(a - 2 * b + c) for a, b, c in zip(*self._recent, strict=True)
            )

    def add_shot(self, shot: RecordedShot) -> None:
        self._blackouts.extend(value for blackout in shot.blackouts() for value in blackout)
        self.in_shots += len(shot.seen)
        if (noise := shot.noise_mm) is not None:
            self._noises.append(noise)

    def figures(self) -> dict[str, str]:
        figures = {"Lasted": f"{PERIOD * self.ticks:.1f} s"}
        if self._curvatures:
            medians = np.median(np.array(self._curvatures).reshape(-1, 2), axis=0)
            x, y = 1000 * NOISE_PER_MEDIAN * medians
            figures[_NOISE] = f"x {x:.1f} mm, y {y:.1f} mm"
        least, most = np.percentile(self._noises or [0], [10, 90])
        if most > _UNEVEN * least + 1:  # One figure would be true of no shot.
            figures[_NOISE] = f"from {min(self._noises):.1f} to {max(self._noises):.1f} mm, by shot"
        return figures | (self._hidden() if self.in_shots else {})

    def _hidden(self) -> dict[str, str]:
        onsets, lengths = np.array(self._blackouts).reshape(-1, 2).T
        long, hidden = lengths > _FLICKER_TICKS, lengths.sum()
        share = hidden / self.in_shots
        figures = {
            "Hidden samples in shots": f"{hidden} of {self.in_shots} ({share:.1%})",
            "Dropouts of up to 40 ms": str((~long).sum()),
            "Longer blackouts": str(long.sum()),
        }
        if long.any():
            figures["Their length"] = _spread(lengths[long] * _TICK_MS)
            figures["Their onset after the launch"] = _spread(onsets[long] * _TICK_MS)
        return figures


class Statistics:
    def __init__(self) -> None:
        self.target_delays_ms = array("f")
        self._command_latencies = array("f")
        self._tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
        self._tracking: dict[FaultSettings | None, _Tracking] = defaultdict(_Tracking)
        self._last: Tick | None = None

    def add_tick(self, tick: Tick) -> None:
        if tick.latency_ms is not None:
            self.target_delays_ms.append(tick.latency_ms)
        self._command_latencies.extend(tick.command_latency_ms or ())
        last, self._last = self._last, tick
        continues = last is not None and last.faults == tick.faults and tick.follows(last)
        self._tracking[tick.faults].add_sample(tick.seen, continues)

    def add_shot(self, shot: RecordedShot) -> None:
        self._tracking[shot.faults].add_shot(shot)
        if shot.verdict:
            self._tallies[shot.model, shot.injected].add(shot.verdict)

    def conditions(self) -> list[tuple[str, ...]]:
        """Return a row for each model and setting of the tracker, in order of appearance."""
        return [
            (model or "unknown", injected or "nothing", f"{t.saves} of {t.on_goal}", str(t.misses))
            for (model, injected), t in self._tallies.items()
        ]

    def tracker(self) -> list[tuple[str, dict[str, str]]]:
        """Return what was injected and the figures by name, for each setting of the tracker."""
        return [
            (injected_text(faults), tracking.figures())
            for faults, tracking in self._tracking.items()
            if tracking.in_shots or tracking.ticks >= _FEWEST_TICKS
        ]

    def latency(self) -> dict[str, str]:
        figures = {}
        if self.target_delays_ms:
            median, tail, worst = np.percentile(self.target_delays_ms, [50, 99, 100])
            figures["Sample to target"] = (
                f"median {median:.1f} ms, 99th percentile {tail:.1f} ms, largest {worst:.1f} ms"
            )
        if self._command_latencies:
            medians, largest = np.array(self._command_latencies).reshape(-1, 2).T
            figures["Sample to joint command, as the mallet node reports it"] = (
                f"median {np.median(medians):.1f} ms, largest {largest.max():.1f} ms"
            )
        return figures


def _spread(milliseconds: Floats) -> str:
    low, median, high = (f"{v:.0f}" for v in np.percentile(milliseconds, [0, 50, 100]))
    return f"median {median} ms, from {low} to {high} ms"
