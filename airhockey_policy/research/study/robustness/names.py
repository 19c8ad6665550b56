"""The names under which a robustness study keeps its results.

Stored studies are found by the texts that are digested here, so none of them may change. The setup
is in the study's manifest.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import replace

from airhockey_policy.policy.baselines import BASELINES
from airhockey_policy.research.conditions import Condition
from airhockey_policy.table.physics import RIM_GLIDE
from airhockey_policy.world import Setup

# A condition, a split, and how many of its shots.
Trial = tuple[Condition, str, int | None]


def result_name(policy: str | bytes, setup: Setup, trial: Trial) -> str:
    """`policy` is a baseline's name or a model file's content."""
    content = _baseline_text(policy, setup).encode() if isinstance(policy, str) else policy
    parts = content, _trial_text(trial, setup).encode()
    return "_".join(hashlib.sha256(part).hexdigest()[:12] for part in parts)


def _baseline_text(name: str, setup: Setup) -> str:
    fields = BASELINES[name](setup).contract.to_dict() | {"format_version": 1}
    del fields["setup"]
    return json.dumps(fields)


def _trial_text(trial: Trial, setup: Setup) -> str:
    condition, split, count = trial
    drive = "lagging" if condition.lagging else "ideal"
    physics = repr(replace(setup.physics, **condition.physics))
    lag_ms = setup.driver.lag_ms if condition.lag_ms is None else condition.lag_ms
    return (
        f"(Condition(faults={condition.faults!r}, drive={drive!r}, physics={physics}, "
        f"lag_ms={lag_ms!r}, speed={condition.speed!r}), {split!r}, {count!r})"
    ).replace(f", rim_glide={RIM_GLIDE}", "")
