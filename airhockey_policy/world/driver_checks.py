"""The rules that a real arm's driver must meet, for arming and for `airhockey doctor` alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from airhockey_policy.common.findings import Finding
from airhockey_policy.common.suggestions import suggested
from airhockey_policy.world.answers import Unknown
from airhockey_policy.world.description import CHECK, Description
from airhockey_policy.world.driver import Driver

# In the refusal of a request to arm that came too early, and may be made again.
ASKING = "still asking the driver"
CONTROLLER_PARAMETERS = (
    *("joints", "update_rate", "open_loop_control", "interpolate_from_desired_state"),
    *("interpolation_method", "allow_trajectory_replacement", "state_publish_rate"),
)
MANAGER_PARAMETERS = ("update_rate", "enforce_command_limits")
_STATE, _SETTINGS, _LIMITS, _PROGRAM = "controller state", "controller settings", "limits", "robot"
# After an error in one of these the arm does not follow us, so braking would only lead it on.
HALTS = (_PROGRAM, _STATE)
_LEAST_SPEED_SHARE = 0.01
_MERGE = "merge its file from config/controllers/ into the driver's, and start the driver again"
_NOT_ASKED = Unknown("it was not asked")


@dataclass(frozen=True)
class Needs:
    """`controller` is its node's full name, and `distribution` is ROS_DISTRO, or empty."""

    driver: Driver
    joints: Sequence[str]
    controller: str
    forward: bool = False
    distribution: str = ""

    @property
    def on_humble(self) -> bool:
        return self.driver.humble or self.distribution == "humble"


@dataclass(frozen=True)
class Facts:
    """What the driver has told us. Parameters that are not set are left out.

    Attributes:
        state: the controller's, as its manager lists it. Empty if that does not list it.
        listening: whether anybody but our recorder takes the commands.
        goal: whether the controller is running a FollowJointTrajectory goal.
        speed_share: a UR's speed slider, which falls to 0 in its pauses and stops.
        program_running: a UR's, which it says only when that changes.
        same_arm: whether the policy node has the chain that the mallet node has.
    """

    state: str | Unknown = _NOT_ASKED
    controller: Mapping[str, Any] | Unknown = _NOT_ASKED
    manager: Mapping[str, Any] | Unknown = _NOT_ASKED
    description: Description | Unknown = _NOT_ASKED
    speed_share: float | Unknown = _NOT_ASKED
    listening: bool = True
    goal: bool = False
    program_running: bool = True
    same_arm: bool = True
    discovering: bool = False


def judge(needs: Needs, facts: Facts) -> list[Finding]:
    """Causes come before their effects: a UR that stops also deactivates its controller."""
    findings = [*_program(needs, facts), _state(needs, facts)]
    if facts.goal:
        found = f"a rival has sent {needs.controller} a FollowJointTrajectory goal"
        findings.append(Finding("error", "goal", found, "cancel it, and end its sender"))
    if isinstance(facts.description, Unknown):
        what = "the arm" + " and open_loop" * (needs.driver.kind == "lbr")
        findings.append(_unchecked(CHECK, what, facts.description))
    else:
        findings += facts.description.findings
    if not facts.same_arm:
        found = "the policy and the mallet node have different arms"
        findings.append(Finding("error", "same arm", found, "launch again, after the driver"))
    findings += [*_settings(needs, facts), *_rate(needs, facts), _limits(needs, facts)]
    if facts.discovering:
        findings.append(Finding("waiting", "driver", "it has only just been found"))
    return findings


def first(findings: Sequence[Finding], level: str) -> str:
    """Return the cause and remedy of the first at that level, or an empty string."""
    return next((finding.text for finding in findings if finding.level == level), "")


def speed_cap(needs: Needs, facts: Facts) -> float:
    """The slider does not slow a stream that is replaced every tick, so we must."""
    if isinstance(facts.speed_share, Unknown) or not _is_real_ur(needs, facts):
        return 1.0
    return min(max(_LEAST_SPEED_SHARE, facts.speed_share), 1.0)


def enforces_limits(needs: Needs, facts: Facts) -> bool:
    """Humble's manager declares whatever its file names, but it cannot enforce anything."""
    if isinstance(facts.manager, Unknown) or needs.on_humble:
        return False
    return facts.manager.get("enforce_command_limits") is True


def _unchecked(check: str, what: str, unknown: Unknown) -> Finding:
    if unknown.on_its_way:
        return Finding("waiting", check, unknown.why)
    return Finding("warning", check, f"could not check {what}: {unknown.why}")


def _is_real_ur(needs: Needs, facts: Facts) -> bool:
    """Mock hardware has the same topics, and never runs a program."""
    described = facts.description
    return needs.driver.kind == "ur" and (
        isinstance(described, Unknown) or described.may_be_a_real_ur
    )


def _program(needs: Needs, facts: Facts) -> Iterator[Finding]:
    if not _is_real_ur(needs, facts):
        return
    share, remedy = facts.speed_share, "clear the stop and press play on its pendant"
    if not facts.program_running:
        found = "the UR's program is not running: it was stopped or paused, or is in a safety stop"
        yield Finding("error", _PROGRAM, found, remedy)
    elif isinstance(share, Unknown):
        yield _unchecked(_PROGRAM, "the UR's pauses, stops and speed slider", share)
    elif not share >= _LEAST_SPEED_SHARE:
        found = (
            "the UR's speed scaling is 0: it is paused, or in a safeguard, protective or "
            "emergency stop"
        )
        yield Finding("error", _PROGRAM, found, remedy)
    else:
        yield Finding("ok", _PROGRAM, "the UR runs, and its speed slider also slows us")


def _state(needs: Needs, facts: Facts) -> Finding:
    state, name = facts.state, needs.controller
    if state == "" and facts.listening:  # A relay of the lab's, perhaps.
        state = Unknown("its manager does not list it")
    if isinstance(state, Unknown):
        return _unchecked(_STATE, f"that {name} is active", state)
    if state == "active":
        return Finding("ok", _STATE, f"{name} is active")
    space, _, short = name.rpartition("/")
    switch = f"ros2 control switch_controllers --activate {short} -c {space}/controller_manager"
    remedy = f"run {suggested(switch)}"
    if state != "inactive":
        remedy = "start the driver with it, or correct controller or command_topic"
    return Finding("error", _STATE, f"the controller {name} is {state or 'not loaded'}", remedy)


def _settings(needs: Needs, facts: Facts) -> Iterator[Finding]:
    values, name = facts.controller, needs.controller
    if isinstance(values, Unknown):
        yield _unchecked(_SETTINGS, f"the parameters of {name}", values)
    elif faults := list(_faults(needs, values)):
        yield from (Finding("error", _SETTINGS, f"{name} {what}", how) for what, how in faults)
    else:
        yield Finding("ok", _SETTINGS, f"{name} is set up for our commands")


def _faults(needs: Needs, values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    arrange = list if needs.forward else sorted  # A forward command names no joints.
    if (joints := values.get("joints")) and arrange(joints) != arrange(needs.joints):
        remedy = f"give it {', '.join(needs.joints)} in that order, or correct joint_names"
        yield f"has the joints {', '.join(joints):.300}", remedy
    if needs.forward:
        return
    switches = _switches(needs, values)
    if switches and not any(values[switch] is True for switch in switches):
        yield f"starts each command from the measured state ({switches[-1]} is false)", _MERGE
    if values.get("interpolation_method") == "none":
        yield "jumps from point to point", "set its interpolation_method to splines"
    if values.get("allow_trajectory_replacement") is True:
        yield "blends each command into the last (allow_trajectory_replacement is true)", _MERGE


def _switches(needs: Needs, values: Mapping[str, Any]) -> list[str]:
    """A controller declares whatever its file names, also a switch that its release ignores."""
    old, new = "open_loop_control", "interpolate_from_desired_state"
    heeded = [old, new] if needs.distribution in ("jazzy", "") else [new]
    declared = [name for name in (old, new) if name in values]
    return [name for name in ([old] if needs.on_humble else heeded) if name in values] or declared


def _rate(needs: Needs, facts: Facts) -> Iterator[Finding]:
    manager, controller = (
        {} if isinstance(values, Unknown) else values
        for values in (facts.manager, facts.controller)
    )
    given = (values.get("update_rate") for values in (manager, controller))
    rate = min((rate for rate in given if isinstance(rate, int | float) and rate > 0), default=0)
    if 0 < rate < needs.driver.rate_hz:
        found = (
            f"{needs.controller} runs at {rate:g} Hz, and the setup has {needs.driver.rate_hz:g}"
        )
        yield Finding("error", "rate", found, f"put `driver: {{rate_hz: {rate:g}}}` in the setup")
    reported = controller.get("state_publish_rate")
    if needs.on_humble and not needs.forward and isinstance(reported, float) and reported < rate:
        found = f"{needs.controller} confirms commands at {reported:g} Hz, so the arm will stutter"
        yield Finding("warning", "rate", found, _MERGE)


def _limits(needs: Needs, facts: Facts) -> Finding:
    manager = facts.manager
    if enforces_limits(needs, facts):
        return Finding("ok", _LIMITS, "the controller manager enforces the joints' limits")
    waiting = facts.discovering or (isinstance(manager, Unknown) and manager.on_its_way)
    if needs.forward and not (needs.driver.filters or waiting):
        found = (
            "the forward controller moves in steps far beyond the speed limits, and neither does "
            "this driver filter them, nor is its manager known to enforce limits"
        )
        remedy = "use controller:=trajectory or, from Jazzy on, set enforce_command_limits"
        return Finding("error", _LIMITS, found, remedy)
    if isinstance(manager, Unknown):
        return _unchecked(_LIMITS, "the manager's rate, and that it enforces limits", manager)
    if needs.on_humble or "enforce_command_limits" not in manager:
        return Finding("ok", _LIMITS, "this release's controller manager cannot enforce limits")
    found = "the manager's enforce_command_limits is false, so the arm jumps after a pause of it"
    return Finding("warning", _LIMITS, found, _MERGE)
