"""The tracking faults that a policy meets in training."""

from __future__ import annotations

import numpy as np

from airhockey_policy.tracking.faults import FaultSettings

# For each fault, the share of episodes that have it and its range in those.
_FAULTS = {
    "blackout_gap_ms": (0.12, 40, 300),
    "flicker": (0.4, 0, 0.3),
    "noise_mm": (0.75, 0, 8),
    "correlated_noise_mm": (0.15, 0, 6),
    "bias_x_mm": (0.15, -10, 10),
    "bias_y_mm": (0.15, -10, 10),
    "latency_ms": (0.45, 0, 40),
    "jitter_ms": (0.1, 0, 10),
    "false_detections": (0.03, 0, 0.03),
}


def draw_faults(rng: np.random.Generator) -> FaultSettings:
    values = {
        name: rng.uniform(low, high)
        for name, (share, low, high) in _FAULTS.items()
        if rng.random() < share
    }
    if rng.random() < 0.8:
        values["blackout_ms"] = rng.triangular(0, 420, 540)
        values["blackout_onset_ms"] = rng.uniform(
            *((80, 130) if rng.random() < 0.45 else (60, 500))
        )
    return FaultSettings(**values)
