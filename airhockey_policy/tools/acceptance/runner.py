"""Running a scenario's cases in order, and keeping the evidence of those that fail."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from airhockey_policy.bringup.wiring import local_discovery
from airhockey_policy.common.errors import AirHockeyError, explain_missing_extras
from airhockey_policy.common.files import write_atomically
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.tools.acceptance.results import Result
from airhockey_policy.tools.acceptance.scenario import OFFLINE, Case


def run_cases(
    cases: Sequence[Case], output: Path, signals: list[int], tell: Callable[[str], None]
) -> list[Result]:
    """`output` is a new folder. Once there is one of `signals`, the remaining cases fail."""
    if not any(case.mode == "hil" or case.arguments.get("network") for case in cases):
        os.environ.update(local_discovery())
    results: list[Result] = []
    for number, case in enumerate(cases, 1):
        result, start = Result(case), time.monotonic()
        if signals:
            result.error = "not run: interrupted"
        else:
            tell(f"Case {number} of {len(cases)}: {case.name}")
            folder = output / f"{number}_{re.sub(r'[^A-Za-z0-9]+', '_', case.name)[:60]}"
            _run(result, folder, signals, tell)
            result.seconds = time.monotonic() - start
            if result.shots or not result.error:
                result.judge(results)
            _keep_or_remove(result, folder)
        results.append(result)
    with suppress(OSError):
        output.rmdir()
    return results


def _run(result: Result, folder: Path, signals: list[int], tell: Callable[[str], None]) -> None:
    try:
        folder.mkdir(parents=True)
        with explain_missing_extras():
            if result.case.mode == OFFLINE:
                from airhockey_policy.tools.acceptance.offline import run_offline

                run_offline(result, folder, signals)
            else:
                choose_transport()
                from airhockey_policy.tools.acceptance.live import run_live

                run_live(result, folder, signals, tell)
    except (AirHockeyError, OSError) as error:
        result.error = str(error)


def _keep_or_remove(result: Result, folder: Path) -> None:
    if result.passed or not any(folder.glob("*")):
        shutil.rmtree(folder, ignore_errors=True)
        return
    result.notes.append(f"its files are in {folder}")
    if (folder / "bag").exists():
        from airhockey_policy.recording.bag_options import TopicOptions
        from airhockey_policy.recording.recording import Recording
        from airhockey_policy.tools.report.page import Report

        try:
            page = Report(Recording(folder / "bag", TopicOptions())).page()
            write_atomically(folder / "report.html", page.encode(errors="replace"))
        except AirHockeyError as error:
            result.notes.append(f"it has no report: {error}")
