"""The conditions of the robustness study. Each axis changes one thing about a mild base."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from airhockey_policy.research.conditions import Condition
from airhockey_policy.tracking.faults import FaultSettings

BASE = FaultSettings(blackout_ms=200, noise_mm=2)


class Axis(NamedTuple):
    """`trained` is the range that `airhockey train robust` draws from."""

    title: str
    values: tuple[float, ...]
    trained: tuple[float, float]
    condition: Callable[[float], Condition]


def _fault(name: str, **fixed: float) -> Callable[[float], Condition]:
    return lambda value: Condition(dataclasses.replace(BASE, **fixed, **{name: value}))


def _physics(name: str) -> Callable[[float], Condition]:
    return lambda value: Condition(BASE, physics={name: float(value)})


AXES = {
    "blackout": Axis("Blackout, ms", (0, 200, 400, 600, 800), (0, 540), _fault("blackout_ms")),
    "onset": Axis(
        "Onset of 400 ms blackout, ms",
        (60, 100, 200, 400),
        (60, 500),
        _fault("blackout_onset_ms", blackout_ms=400),
    ),
    "repetition": Axis(
        "Gap between blackouts, ms", (20, 60, 200), (40, 300), _fault("blackout_gap_ms")
    ),
    "flicker": Axis("Share of samples lost", (0, 0.3, 0.5, 0.7), (0, 0.3), _fault("flicker")),
    "white_noise": Axis("White noise, mm", (2, 5, 10, 20, 30), (0, 8), _fault("noise_mm")),
    "correlated_noise": Axis(
        "Correlated noise, mm", (0, 5, 10, 20, 40), (0, 6), _fault("correlated_noise_mm")
    ),
    "bias": Axis("Bias across the table, mm", (0, 10, 20, 40), (0, 10), _fault("bias_y_mm")),
    "latency": Axis("Latency, ms", (0, 40, 80, 120), (0, 40), _fault("latency_ms")),
    "drive_lag": Axis(
        "Drive's filter, ms",
        (20, 40, 80, 120),
        (20, 40),
        lambda lag: Condition(BASE, lagging=True, lag_ms=lag),
    ),
    "speed": Axis(
        "Shot speed, m/s", (1.2, 2, 3, 4, 5, 6), (1.5, 4), lambda v: Condition(BASE, speed=v)
    ),
    "drag": Axis("Drag, 1/s", (0.1, 0.25, 0.5, 0.7, 1.0), (0.25, 0.7), _physics("drag")),
    "rim": Axis(
        "Rim restitution", (0.7, 0.756, 0.85, 0.98), (0.72, 0.95), _physics("rim_restitution")
    ),
    "mallet": Axis(
        "Mallet restitution", (0.28, 0.434, 0.7, 0.9), (0.35, 0.85), _physics("mallet_restitution")
    ),
}
