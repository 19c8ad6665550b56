"""`airhockey doctor`'s judgement, of messages whose times are given."""

import math

import pytest

from airhockey_policy.bringup.node_settings import MalletSettings, PolicySettings, TrackerSettings
from airhockey_policy.common.findings import Finding
from airhockey_policy.tools.doctor.checks import examine
from airhockey_policy.tools.doctor.seen import Endpoint, Survey, Topic
from airhockey_policy.tracking.calibration import load_calibration

LEAST_RATES = {"sensor": 28, "joint states": 45, "puck": 45, "target": 45}


def stream(rate, node="/lab/driver"):
    publisher = Endpoint(node, "kind", reliable=True, latched=False)
    arrivals = [7 + number / rate for number in range(int(2 * rate))]
    return Topic("/topic", "kind", [publisher], arrivals=arrivals)


def judged(check, topics, **seen):
    topics = {role: stream(50) for role in (*LEAST_RATES, "command")} | topics
    survey = Survey(TrackerSettings(), PolicySettings(), MalletSettings(), topics, **seen)
    return [finding for finding in examine(survey) if finding.check == check]


@pytest.mark.parametrize(("role", "least"), LEAST_RATES.items())
def test_a_stream_passes_from_its_least_rate_on(role, least):
    (fast,), (slow,), (silent,) = (
        judged(role, {role: stream(rate)}) for rate in (least + 0.1, least - 0.1, 0)
    )
    assert (fast.level, fast.found) == ("ok", f"/topic at {least} Hz, reliable")
    assert slow.found == f"/topic runs at {least - 1} Hz, expected {least} or more"
    assert "runs at 0 Hz" in silent.found
    assert slow.level == silent.level == "error"


@pytest.mark.parametrize(
    ("node", "level", "asks_for_it"),
    [("/airhockey/simulator", "ok", False), ("/vrpn", "warning", True)],
)
def test_only_a_real_puck_is_to_be_laid_on_the_table(node, level, asks_for_it):
    seen = {
        "calibration": load_calibration("identity", "mocap"),
        "puck_readings": [(math.nan, math.nan, 0.0)] * 100,
    }
    *_, finding = judged("puck", {"sensor": stream(50, node)}, **seen)
    assert (finding.level, "lay it on the table" in finding.remedy) == (level, asks_for_it)


def test_the_drivers_findings_are_the_mallets_and_silence_is_not_taken_for_health():
    told = [Finding("error", "goal", "a rival", "end it"), Finding("waiting", "goal", "soon")]
    assert judged("goal", {}, driver=told) == [
        told[0],
        Finding("warning", "goal", "could not check it yet: soon"),
    ]
    assert "could not check" in judged("driver", {})[0].found
