"""`airhockey replay`: what a model would have asked for on the recorded inputs, open loop."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy import topics
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.activity import PlaySettings
from airhockey_policy.policy.actor import Actor, Step
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.guard import GuardSettings
from airhockey_policy.policy.levels import LEVELS
from airhockey_policy.policy.session import Session
from airhockey_policy.recording.recording import Recording
from airhockey_policy.recording.timeline import JOINTS, Tick
from airhockey_policy.rules.threat import LONGEST_SHOT
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.shot_detector import LOOK_BACK, ShotSettings
from airhockey_policy.world import CHALLENGE

FORMAT_VERSION = 1


class Comparison(NamedTuple):
    tick: Tick
    step: Step
    recorded: Point
    replayed: Point

    @property
    def difference_mm(self) -> float:
        """NaN if only one of the two is a number."""
        if math.isnan(self.recorded[0]) and math.isnan(self.replayed[0]):
            return 0.0
        return 1000 * math.dist(self.recorded, self.replayed)


def replay(
    recording: Recording,
    defender: Defender,
    only: int | None = None,
    attacker: Defender | None = None,
) -> dict[str, Any]:
    """Return the differences by shot. With `only`, that shot alone, and each of its steps.

    With an `attacker`, also those of each recorded attack.
    """
    exact, notes = topics.STEPS in recording.topics, list[str]()
    if exact:
        runs = _exact(recording, defender, notes)
    else:
        recording.require(topics.PUCK, JOINTS, topics.TARGET)
        notes.append(
            f"The bag lacks {topics.STEPS}, so the inputs were rebuilt from {topics.PUCK} and "
            "the joint states. Even the recorded model may then differ by millimetres."
        )
        runs = _rebuilt(recording, defender)
    shots: list[dict[str, Any]] = []
    for run in runs:
        # The policy and the bag's numbering may disagree on the tick at which a shot begins.
        middle = run[len(run) // 2].tick
        number = middle.shot or len(shots) + 1
        if only in (None, number):
            shots.append(_summary(number, middle.model, run, with_steps=only is not None))
    attacks = []
    if attacker and only is None and topics.ATTACK_STEPS in recording.topics:
        for number, run in enumerate(_exact(recording, attacker, notes, attacking=True), 1):
            attacks.append({"attack": number} | _differences(run))
    if not shots and not attacks:
        which = "no whole shot" if only is None else f"no shot {only}"
        raise AirHockeyError(f"{recording.bag.path} holds {which} that the policy acted on")
    if any(shot["targets_not_finite"] for shot in (*shots, *attacks)):
        notes.append("Some targets were NaN for one model only. The figures leave them out.")
    return {
        "format_version": FORMAT_VERSION,
        "exact": exact,
        "shots": len(shots),
        **_overall(shots),
        "by_shot": shots,
        "attacks": {"count": len(attacks), **_overall(attacks), "by_attack": attacks},
        "notes": notes + recording.bag.warnings,
    }


def _overall(runs: list[dict[str, Any]]) -> dict[str, Any]:
    steps = sum(run["steps"] for run in runs)
    total = sum(run["steps"] * run["mean_target_difference_mm"] for run in runs)
    largest = max((run["max_target_difference_mm"] for run in runs), default=0.0)
    return {
        "steps": steps,
        "max_target_difference_mm": largest,
        "mean_target_difference_mm": total / max(steps, 1),
    }


def _exact(
    recording: Recording, defender: Defender, notes: list[str], attacking: bool = False
) -> Iterator[list[Comparison]]:
    # A policy node that recorded no setup gave its model the measured joints, whatever the mount.
    told = recording.recorded_setup or recording.options.setup
    arm = (recording.setup if told else CHALLENGE).kinematics
    actor, run, skipped = Actor(defender, arm), list[Comparison](), 0
    for tick in recording.ticks(without=[JOINTS, topics.DIAGNOSTICS]):
        for step, recorded in map(Step.from_row, tick.attack_rows if attacking else tick.rows):
            if step.number == 0 and run:
                yield run
                run = []
            if step.number == len(run) <= LOOK_BACK + LONGEST_SHOT:
                run.append(Comparison(tick, step, recorded, actor.act(step)))
            else:
                skipped += 1
    if run:
        yield run
    if skipped:
        notes.append(f"{skipped} steps were left out: the bag lacks those before them.")


def _rebuilt(recording: Recording, defender: Defender) -> Iterator[list[Comparison]]:
    setup, rules = recording.setup, recording.settings("policy", ShotSettings())
    session = Session(defender, setup, rules, recording.settings("policy", GuardSettings()))
    session.level = LEVELS[recording.settings("policy", PlaySettings()).level]
    run: list[Comparison] = []
    for tick in recording.ticks(without=[topics.DIAGNOSTICS]):
        target = session.step(tick.seen, tick.joints) if tick.joints else setup.table.home
        if session.steering and tick.target:
            run.append(Comparison(tick, session.acted[-1][0], tick.target, target))
        if run and not session.in_shot:
            yield run
            run = []
    if run:
        yield run


def _differences(run: list[Comparison]) -> dict[str, Any]:
    differences = np.array([comparison.difference_mm for comparison in run])
    finite = differences[np.isfinite(differences)]
    return {
        "steps": len(run),
        "max_target_difference_mm": float(finite.max(initial=0)),
        "mean_target_difference_mm": float(finite.sum() / max(len(finite), 1)),
        "targets_not_finite": len(run) - len(finite),
    }


def _summary(number: int, model: str, run: list[Comparison], with_steps: bool) -> dict[str, Any]:
    summary = {"shot": number, "recorded_model": model} | _differences(run)
    if with_steps:
        summary["trace"] = [
            {"step": c.step.number, "puck": c.step.puck}
            | {"recorded": _finite(c.recorded), "replayed": _finite(c.replayed)}
            for c in run
        ]
    return summary


def _finite(point: Point) -> Point | None:
    return point if math.isfinite(sum(point)) else None
