"""The result of one check of a running system."""

from __future__ import annotations

from typing import NamedTuple


class Finding(NamedTuple):
    """`level` is ok, warning or error, or waiting while an answer is on its way."""

    level: str
    check: str
    found: str
    remedy: str = ""

    @property
    def text(self) -> str:
        return f"{self.found}: {self.remedy}" if self.remedy else self.found
