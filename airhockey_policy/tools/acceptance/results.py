"""What a case measured, its verdict, and both as a table and as JUnit XML."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from airhockey_policy.tools.acceptance.scenario import Case

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Result:
    """`error` is why the case could not run to its end. A figure that was not measured is None."""

    case: Case
    shots: int = 0
    on_goal: int = 0
    saves: int = 0
    stops: int = 0
    broken: int | None = None
    latency_ms: float | None = None
    seconds: float = 0.0
    error: str = ""
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not (self.error or self.failures)

    @property
    def problems(self) -> list[str]:
        return [self.error] * bool(self.error) + self.failures

    def take_score(self, score: Mapping[str, Any]) -> None:
        """`score` is as `Score.to_dict` gives it."""
        self.shots, self.on_goal, self.saves = score["shots"], score["on_goal"], score["saves"]
        self.broken = sum(score["broken_constraints"].values())

    def judge(self, earlier: Sequence[Result]) -> None:
        """Add a failure for each expectation that is missed, or whose figure is not known."""
        figures = {
            "min_save_rate": self.saves / self.on_goal if self.on_goal else None,
            "max_stops": self.stops,
            "max_broken_constraints": self.broken,
            "max_latency_ms": self.latency_ms,
        }
        for name, bound in self.case.expect.items():
            if name not in figures:
                self._compare(next(other for other in earlier if other.case.name == bound))
            elif (figure := figures[name]) is None:
                self.failures.append(f"{name} is {bound:g}, and nothing was measured")
            elif figure < float(bound) if name.startswith("min") else figure > float(bound):
                self.failures.append(f"{name} is {bound:g}, measured {figure:.4g}")

    def _compare(self, other: Result) -> None:
        if other.error or not self.shots or other.shots != self.shots:
            self.failures.append(f"{other.case.name} did not play as many shots, to compare with")
        elif self.saves < other.saves:
            self.failures.append(f"{self.saves} saves, and {other.case.name} has {other.saves}")


def table(results: Sequence[Result]) -> str:
    rows = [("case", "mode", "saved", "off goal", "stops", "broken", "latency, ms", "verdict")]
    for r in results:
        latency = "-" if r.latency_ms is None else f"{r.latency_ms:.1f}"
        broken = "-" if r.broken is None else str(r.broken)
        counts = f"{r.saves} of {r.on_goal}", str(r.shots - r.on_goal), str(r.stops), broken
        rows.append(
            (r.case.name, r.case.mode, *counts, latency, "passed" if r.passed else "FAILED")
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [f"{r.case.name}: {line}" for r in results for line in r.problems + r.notes]
    return "\n".join([*lines, f"{sum(r.passed for r in results)} of {len(results)} cases passed"])


def junit(name: str, results: Sequence[Result]) -> bytes:
    """A case that could not run is a failure there too, since some tools pass over errors."""

    def element(
        parent: ElementTree.Element, tag: str, text: str = "", **values: object
    ) -> ElementTree.Element:
        child = ElementTree.SubElement(
            parent, tag, {k: _NOT_XML.sub("?", str(v)) for k, v in values.items()}
        )
        child.text = _NOT_XML.sub("?", text)
        return child

    root, failed = ElementTree.Element("testsuites"), sum(not r.passed for r in results)
    seconds = round(sum(result.seconds for result in results), 2)
    suite = element(
        root, "testsuite", name=name, tests=len(results), failures=failed, errors=0, time=seconds
    )
    for r in results:
        case = element(
            suite, "testcase", classname=name, name=r.case.name, time=round(r.seconds, 2)
        )
        if not r.passed:
            element(case, "failure", "\n".join(r.problems), message=r.problems[0])
        element(case, "system-out", table([r]))
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return content
