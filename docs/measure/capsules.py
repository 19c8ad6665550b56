"""Fit the presets' capsules to their makers' meshes, and print `arm/preset_capsules.py`'s table.

DATASET is a checkout of github.com/Daniella1/urdf_files_dataset, commit 81f4cda.
"""

import argparse
from pathlib import Path

import numpy as np

from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.arm.presets import CHAINS
from airhockey_policy.arm.robot import Robot
from airhockey_policy.arm.urdf.reading import read_chain
from airhockey_policy.table.geometry import Table

UR = "ros-industrial/xacro_generated/universal_robots/ur_description/urdf"
SOURCES = {
    "iiwa14": ("matlab/iiwa_description/urdf/kukaIiwa14.urdf", "iiwa_link_0", "iiwa_link_ee_kuka"),
    "iiwa7": ("matlab/iiwa_description/urdf/kukaIiwa7.urdf", "iiwa_link_0", "iiwa_link_ee_kuka"),
    "ur5e": (f"{UR}/ur5e.urdf", "base_link", "tool0"),
}


def frames(chain, joints):
    """The base's comes last, so that a capsule's joint is its index."""
    links = Kinematics(Robot(0, 0, 0, chain=chain), Table()).pose(joints).links
    return np.vstack([links, np.eye(4)[None]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    folder = parser.parse_args().dataset / "urdf_files"
    for kind, (file, *ends) in SOURCES.items():
        theirs, ours = read_chain(folder / file, *ends), CHAINS[kind]
        into, moved = (
            np.linalg.inv(frames(ours, joints)) @ frames(theirs, joints)
            for joints in (np.zeros(len(ours)), np.ones(len(ours)))
        )
        assert np.abs(into - moved).max() < 1e-4, f"the file is of another arm than the {kind}"
        print(f"{kind.upper()} = _capsules(")
        for capsule in theirs.capsules:
            points = ((into[capsule.joint] @ (*p, 1))[:3] for p in (capsule.start, capsule.end))
            start, end = (tuple((point.round(4) + 0.0).tolist()) for point in points)
            print(f"    ({capsule.joint}, {start}, {end}, {capsule.radius}),")
        print(")")


if __name__ == "__main__":
    main()
