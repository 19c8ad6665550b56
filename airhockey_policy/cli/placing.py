"""Walking a person through the places of a live calibration."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from airhockey_policy.bringup.names import absolute_namespace, require_name
from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import unused_name, write_atomically
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking.calibration_fit import points_text

if TYPE_CHECKING:
    from airhockey_policy.ros.sensors import StillPuck

T = TypeVar("T")


class Record:
    """A file of points beside the output, so that they are kept whatever becomes of the fit."""

    def __init__(self, output: Path, kind: str) -> None:
        self.path, self._kind = unused_name(output.with_suffix(".points.csv")), kind
        self._readings, self._places = list[Sequence[float]](), list[Sequence[float]]()

    def add(self, reading: Sequence[float] | None, place: Sequence[float]) -> None:
        """A place that was skipped has no reading."""
        if reading is not None:
            self._readings.append(reading)
            self._places.append(place)
            text = points_text(self._kind, np.array(self._readings), np.array(self._places))
            write_atomically(self.path, text)


@contextmanager
def still_puck(options: Namespace, settings: SensorSettings, table: Table) -> Iterator[StillPuck]:
    choose_transport()
    from airhockey_policy.ros.client import connect
    from airhockey_policy.ros.sensors import StillPuck

    require_name("--puck-topic", settings.puck_topic)
    with connect(absolute_namespace(options.namespace)) as client:
        yield StillPuck(client, settings, table)


def ask(place: str, measure: Callable[[], T]) -> T | None:
    """Return None if the place is skipped."""
    while True:
        try:
            skipped = input(f"Hold the puck {place}, then press Enter. ").strip().lower() == "s"
            return None if skipped else measure()
        except EOFError:
            raise AirHockeyError("input ended before every point was measured") from None
        except AirHockeyError as error:
            print(f"{error}. Try again.")
