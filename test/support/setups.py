"""The worlds in which tests play."""

import json

from airhockey_policy.world import CHALLENGE, load_setup
from support.paths import ROOT

SCARA = ROOT / "test/data/setup_format_1.yaml"


PAPER = CHALLENGE.behind("ideal")
ARM, TABLE, IIWA = CHALLENGE.kinematics, CHALLENGE.table, CHALLENGE.robot
HOME_XY = TABLE.home


def setup_with(**sections):
    return load_setup(json.dumps(sections))


ROBOTS = {
    "iiwa7": setup_with(robot={"kind": "iiwa7"}),
    "ur5e": load_setup("ur5e"),
    "gantry": load_setup("gantry"),
    "turned": setup_with(robot={"base_x": -1.3, "base_y": 0.5, "base_z": -0.05, "base_yaw": -1.2}),
    "scara": load_setup(SCARA),
}
SEVEN_FOOT = setup_with(table={"length": 2.13, "width": 1.07})
NARROW = setup_with(table={"length": 1.93, "width": 0.86})
