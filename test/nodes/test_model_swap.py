import fcntl
import json
import os
import re
import signal
from pathlib import Path

import pytest

from airhockey_policy.common.errors import AirHockeyError
from support.models import BAD_MODELS, K0, slow_model, with_contract
from support.paths import needs_ros
from support.rig import lab, resting
from support.system import AIRHOCKEY, Process

pytestmark = needs_ros


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with lab(tmp_path_factory.mktemp("lab"), "calibration:=identity", "model:=k0") as rig:
        rig.arm()
        rig.wait(lambda: "policy" in rig.diagnostics)
        yield rig


def active(rig):
    return json.loads(rig.contract)["name"]


@pytest.mark.parametrize("kind", BAD_MODELS)
def test_a_bad_model_is_refused_in_the_reply(rig, tmp_path, kind):
    make, cause = BAD_MODELS[kind]
    rig.meanwhile(make, path := tmp_path / "model.onnx")
    with pytest.raises(AirHockeyError, match=f"{re.escape(cause)}.*Keeping k0"):
        rig.client.set_parameter("policy", "model", str(path))
    assert rig.client.get_parameters("policy", ["model"]) == {"model": "k0"}
    assert (active(rig), rig.state.split(":")[0]) == ("k0", "active")


def test_a_model_that_is_too_slow_or_unusable_is_refused_with_the_figure(rig, tmp_path):
    elsewhere = {"workspace_low": [0.6, -0.4], "workspace_high": [1.3, 0.4]}
    slow = rig.meanwhile(slow_model, tmp_path / "slow.onnx", always=True)
    for path, cause in (
        (slow, r"it takes \d+ ms a step"),
        (with_contract(tmp_path / "far.onnx", **elsewhere), "its workspace is x 0.6 to 1.3 m"),
    ):
        with pytest.raises(AirHockeyError, match=f"{cause}.*Keeping k0"):
            rig.client.set_parameter("policy", "model", str(path))


def test_a_model_that_turns_slow_stops_the_arm(rig, tmp_path):
    slow = rig.meanwhile(slow_model, tmp_path / "slow.onnx", always=False)
    rig.client.set_parameter("policy", "model", str(slow))
    rig.hover()
    rig.wait_until_stopped()
    assert "the model takes" in rig.state
    rig.puck = resting(0.5, 0.0)
    rig.client.trigger("policy/reset")
    rig.ticks(50)  # By now it has been measured anew, on the puck that it was slow for.
    assert "the model takes" in rig.refusal()
    rig.client.set_parameter("policy", "model", "k0")
    rig.arm()


def test_a_swap_waits_for_the_end_of_the_shot_and_the_newer_model_wins(rig, tmp_path):
    older, newer = (with_contract(tmp_path / f"{n}.onnx", name=n) for n in ("older", "newer"))
    rig.hover()
    rig.wait(lambda: rig.diagnostics["policy"].message == "defending")
    for path in (older, newer):
        rig.client.set_parameter("policy", "model", str(path))
    rig.ticks(3)
    assert active(rig) == "k0"
    rig.puck = resting(0.5, 0.0)
    rig.client.trigger("policy/reset")
    rig.wait(lambda: active(rig) != "k0")
    assert active(rig) == "newer"
    assert rig.run("set", "policy", "model", "k0")[0] == 0


def test_ticks_are_answered_while_a_model_loads(rig, tmp_path):
    path = with_contract(tmp_path / "slow.onnx", name="slow")
    with path.open("rb") as held:
        # A lease keeps the node inside its `open` until we let go. It tells us with a signal.
        fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError as error:
            pytest.skip(f"no file leases here: {error}")
        with Process([*AIRHOCKEY, "set", "policy", "model", path], rig.domain) as setter:
            rig.wait(lambda: fcntl.fcntl(held, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
            answered = len(rig.targets)
            rig.wait(lambda: len(rig.targets) >= answered + 25)
            assert (setter.ended, active(rig)) == (False, "k0")
            held.close()
            rig.wait(lambda: setter.ended and active(rig) == "slow")
    rig.client.set_parameter("policy", "model", "k0")


@pytest.mark.long
def test_a_hundred_swaps_leak_nothing_and_leave_the_arm_active(rig):
    policy = rig.system.nodes()["policy"]

    def usage():
        pages = int(Path(f"/proc/{policy}/statm").read_text().split()[1])
        return len(os.listdir(f"/proc/{policy}/task")), pages * os.sysconf("SC_PAGESIZE")

    def swap(times):
        for number in range(times):
            rig.client.set_parameter("policy", "model", str(K0) if number % 2 else "k0")

    swap(20)
    threads, memory = usage()
    swap(100)
    rig.ticks(10)
    assert usage()[0] == threads
    assert usage()[1] - memory < 3_000_000
    assert rig.state.startswith("active")
