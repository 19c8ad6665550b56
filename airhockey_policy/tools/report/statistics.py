"""What a run shows about its tracker and its latency, gathered tick by tick."""

from __future__ import annotations

from array import array
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.recording.shots import NOISE_PER_MEDIAN, RecordedShot
from airhockey_policy.recording.tally import Tally
from airhockey_policy.recording.timeline import Tick
from airhockey_policy.table.geometry import PERIOD

_TICK_MS = 1000 * PERIOD
_FLICKER_TICKS = 2
_NOISE = "White noise, from second differences"
_UNEVEN = 2.5


@dataclass
class _Condition:
    tally: Tally = field(default_factory=Tally)
    noises: list[float] = field(default_factory=list)


class Statistics:
    def __init__(self) -> None:
        self.target_delays_ms = array("f")
        self._command_latencies = array("f")
        self._curvatures = array("f")
        self._noises = array("f")
        self._conditions: dict[tuple[str, str], _Condition] = defaultdict(_Condition)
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
        self._curvatures.extend(shot.curvatures.ravel().tolist())
        condition = self._conditions[shot.model, shot.injected]
        condition.tally.add(shot)
        if (noise := shot.noise_mm) is not None:
            self._noises.append(noise)
            condition.noises.append(noise)

    def conditions(self) -> list[tuple[str, ...]]:
        """Return a row for each model and set of injected faults, in order of appearance."""
        return [
            (
                model or "unknown",
                injected or "none",
                f"{c.tally.saves} of {c.tally.on_goal}",
                str(c.tally.misses),
                f"{np.median(c.noises):.1f} mm" if c.noises else "",
            )
            for (model, injected), c in self._conditions.items()
        ]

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
        least, most = np.percentile(self._noises or [0], [10, 90])
        if most > _UNEVEN * least + 1:  # One figure would be true of no shot.
            figures[_NOISE] = f"from {min(self._noises):.1f} to {max(self._noises):.1f} mm, by shot"
        elif self._curvatures:
            medians = np.median(np.array(self._curvatures).reshape(-1, 2), axis=0)
            x, y = 1000 * NOISE_PER_MEDIAN * medians
            figures[_NOISE] = f"x {x:.1f} mm, y {y:.1f} mm"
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
