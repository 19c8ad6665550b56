import json
import sys

import pytest

from support.paths import ROOT, needs_ros
from support.system import Process

pytestmark = needs_ros


@pytest.mark.long
def test_the_robot_mode_benchmark_plays_its_shots_and_reports_them():
    command = [sys.executable, ROOT / "benchmarks" / "robot_mode.py", "--count", 2]
    with Process(command, 0) as benchmark:
        assert benchmark.wait() == 0
        report = json.loads(benchmark.output.splitlines()[-1])
    assert report["shots"] == 2
