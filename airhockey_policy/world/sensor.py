"""What stands between the puck and our tracker."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.common.settings import setting


@dataclass(frozen=True)
class Sensor:
    delay_ms: float = setting(
        0.0, "From the puck being somewhere to its sample arriving", unit="ms", high=200
    )
