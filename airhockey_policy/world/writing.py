"""A setup as a file that a person can read and go on editing."""

from __future__ import annotations

import json
from collections.abc import Mapping

from airhockey_policy.arm.presets import CHAINS
from airhockey_policy.arm.robot import GANTRY, URDF
from airhockey_policy.world.driver import DRIVERS
from airhockey_policy.world.setup import OBSTACLES, Setup


def setup_file(setup: Setup, heading: str, comments: Mapping[str, str]) -> str:
    """`comments` go beside the keys of their names."""
    tree, robot = setup.to_dict(), setup.robot
    tree["robot"] = {"kind": robot.kind} | {k: v for k, v in tree["robot"].items() if k != "chain"}
    if robot.chain.posture != (() if robot.kind == URDF else CHAINS[robot.kind].posture):
        tree["robot"]["posture"] = list(robot.chain.posture)
    if robot.kind == GANTRY:
        tree["robot"]["speed"] = robot.chain.joints[0].speed
        for key, joint in robot.gantry_axes().items():
            tree["robot"][key] = [joint.low, joint.high]
    obstacles = [f"  - {json.dumps(box)}".replace('"', "") for box in tree.pop(OBSTACLES, ())]
    usual = vars(DRIVERS[setup.driver.kind])
    tree["driver"] = {k: v for k, v in tree["driver"].items() if k == "kind" or v != usual[k]}
    lines = [f"# {line}" for line in heading.splitlines()]
    lines.append(f"format_version: {tree.pop('format_version')}")
    for section, values in tree.items():
        lines.append(f"{section}:")
        for key, value in values.items():
            text = f"  {key}: {value if key == 'kind' else json.dumps(value, ensure_ascii=False)}"
            if value != "":
                lines.append(f"{text:<27} # {comments[key]}" if key in comments else text)
    return "\n".join([*lines, *[f"{OBSTACLES}:"] * bool(obstacles), *obstacles, ""])
