import json
import sys

import pytest

from support.paths import ROOT, needs_ros
from support.system import Process

pytestmark = [needs_ros, pytest.mark.long, pytest.mark.research]


def test_the_robot_mode_benchmark_plays_its_shots_and_reports_them():
    command = [sys.executable, ROOT / "docs" / "measure" / "robot_mode.py", "--count", 2]
    with Process(command, 0) as benchmark:
        assert benchmark.wait() == 0
        report = json.loads(benchmark.output.splitlines()[-1])
    assert report["shots"] == 2


def test_the_benchmark_of_neighbours_counts_commands_and_launches():
    script = ROOT / "docs" / "measure" / "neighbours.py"
    with Process([sys.executable, script, "--starts=2", "--kills=1", "--launches=1"], 0) as run:
        assert run.wait() == 0
        report = json.loads(run.output.splitlines()[-1])
    assert report["commands"] > 0
    assert len(report["ready_s"]) == 1
