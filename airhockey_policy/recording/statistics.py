"""What a run shows about its tracker and its latency, gathered tick by tick."""

from __future__ import annotations

from array import array

import numpy as np

from airhockey_policy.arrays import Floats
from airhockey_policy.recording.shots import RecordedShot
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.table.geometry import PERIOD

_TICK_MS = 1000 * PERIOD
_FLICKER_TICKS = 2
# A second difference of white noise has 6 times its variance; 0.6745 is a normal's median size.
_NOISE_PER_MEDIAN = 1 / (0.6745 * 6**0.5)


class Statistics:
    def __init__(self) -> None:
        self.target_delays_ms = array("f")
        self._command_latencies = array("f")
        self._curvatures = array("f")
        self._blackouts = array("i")
        self._ticks = self._hidden = 0

    def add_tick(self, tick: Tick) -> None:
        if tick.latency_ms is not None:
            self.target_delays_ms.append(tick.latency_ms)
        self._command_latencies.extend(tick.command_latency_ms or ())

    def add_shot(self, shot: RecordedShot) -> None:
        blackouts = shot.blackouts()
        self._blackouts.extend(value for blackout in blackouts for value in blackout)
        self._ticks += len(shot.seen)
        self._hidden += sum(length for _, length in blackouts)
        curvatures = np.abs(np.diff(shot.seen, 2, axis=0))
        self._curvatures.extend(curvatures[~np.isnan(curvatures[:, 0])].ravel().tolist())

    def tracker(self) -> dict[str, str]:
        """Return figures by name, over the samples within shots, as the policy received them."""
        if not self._ticks:
            return {}
        onsets, lengths = np.array(self._blackouts).reshape(-1, 2).T
        long = lengths > _FLICKER_TICKS
        figures = {
            "Hidden samples": f"{self._hidden} of {self._ticks} ({self._hidden / self._ticks:.1%})",
            "Dropouts of up to 40 ms": str((~long).sum()),
            "Longer blackouts": str(long.sum()),
        }
        if long.any():
            figures["Their length"] = _spread(lengths[long] * _TICK_MS)
            figures["Their onset after the launch"] = _spread(onsets[long] * _TICK_MS)
        if self._curvatures:
            medians = np.median(np.array(self._curvatures).reshape(-1, 2), axis=0)
            x, y = 1000 * _NOISE_PER_MEDIAN * medians
            figures["White noise, from second differences"] = f"x {x:.1f} mm, y {y:.1f} mm"
        return figures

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
