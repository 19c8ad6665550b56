"""Settings defined once, with unit, range and help.

A dataclass of `setting` fields feeds the ROS declarations, the command line, validation and the
reference page.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from airhockey_policy.common.errors import AirHockeyError, unknown

Value = bool | int | float | str
V = TypeVar("V", bool, int, float, str)
S = TypeVar("S")

MAX_SEED = 2**31 - 1
BOOLEANS = {
    **dict.fromkeys(("true", "1", "yes", "on"), True),
    **dict.fromkeys(("false", "0", "no", "off"), False),
}


@dataclass(frozen=True)
class Setting:
    """One setting. Its type is that of its default; `live` ones may change while running."""

    default: Value
    help: str
    unit: str = ""
    low: float = 0.0
    high: float = math.inf
    choices: tuple[str, ...] = ()
    live: bool = False

    @property
    def expected(self) -> str:
        """What a valid value looks like, in words."""
        if isinstance(self.default, bool):
            return "true or false"
        if isinstance(self.default, str):
            return f"one of {', '.join(self.choices)}" if self.choices else "text"
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        upper = f"to {self.high:.10g}" if math.isfinite(self.high) else "up"
        return f"{kind} from {self.low:.10g} {upper} {self.unit}".rstrip()

    def convert(self, name: str, raw: object) -> Value:
        """Return `raw` in this setting's type: 400, 400.0 and "400" are the same value."""
        value = self._parse(raw)
        if value is None:
            raise AirHockeyError(f"{name} is {raw!r}, expected {self.expected}")
        return value

    def _parse(self, raw: object) -> Value | None:
        if isinstance(raw, list) and all(isinstance(item, str) for item in raw):
            raw = ",".join(raw)
        if not isinstance(raw, Value):
            return None
        text = str(raw).strip()
        if isinstance(self.default, bool):
            return BOOLEANS.get(text.lower())
        if isinstance(self.default, str):
            if self.choices:
                return text.lower() if text.lower() in self.choices else None
            return text
        try:
            number = float(int(text, 16) if text.lower().startswith("0x") else text)
        except (ValueError, OverflowError):
            return None
        if not (math.isfinite(number) and self.low <= number <= self.high):
            return None
        if isinstance(self.default, int):
            return int(number) if number.is_integer() else None
        return number


def setting(default: V, help: str, **details: Any) -> V:
    """Declare a dataclass field as a `Setting`."""
    field: V = dataclasses.field(
        default=default, metadata={"setting": Setting(default, help, **details)}
    )
    return field


def describe(settings: Any) -> dict[str, Setting]:
    """Return the settings of a dataclass, or of an instance of one, by name."""
    fields = dataclasses.fields(settings)
    return {field.name: field.metadata["setting"] for field in fields if field.metadata}


def known_values(settings: Any, values: Mapping[str, object]) -> dict[str, object]:
    """Return those of `values` for which a settings dataclass has a field."""
    known = describe(settings)
    return {name: value for name, value in values.items() if name in known}


def convert_all(
    known: Mapping[str, Setting], values: Mapping[str, object], kind: str = "parameter"
) -> dict[str, Value]:
    """Check every name and value, and return the values in their settings' types."""
    for name in values:
        if name not in known:
            raise unknown(kind, name, known)
    return {name: known[name].convert(name, raw) for name, raw in values.items()}


def updated(settings: S, values: Mapping[str, object], kind: str = "parameter") -> S:
    """Return a copy of a settings dataclass with `values` checked and applied."""
    changes = convert_all(describe(settings), values, kind)
    return dataclasses.replace(settings, **changes)  # type: ignore[type-var]
