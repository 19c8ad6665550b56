"""A tracker node that can be cut off from its sensor."""

from __future__ import annotations

from airhockey_policy.bringup.instruments import InstrumentedTrackerSettings
from airhockey_policy.nodes import tracker
from airhockey_policy.tracking.tracker import Raw


class TrackerNode(tracker.TrackerNode):
    settings: InstrumentedTrackerSettings
    defaults = InstrumentedTrackerSettings

    def _on_sample(self, raw: Raw, stamp: int) -> None:
        if not self.settings.cut_sensor:
            super()._on_sample(raw, stamp)
        elif self.settings.lockstep:  # Without a sample there would be no tick.
            super()._on_sample(None, stamp)
