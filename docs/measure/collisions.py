"""Hold the accepted and the refused mounts of four arms against MuJoCo and the makers' meshes.

DATASET is a checkout of github.com/Daniella1/urdf_files_dataset, commit 81f4cda.
"""

import argparse
import itertools
from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from airhockey_policy import AirHockeyError
from airhockey_policy.arm.collisions import table_boxes
from airhockey_policy.arm.placement import PlacedArm, poses_at
from airhockey_policy.arm.robot import Robot
from airhockey_policy.arm.urdf.reading import read_chain
from airhockey_policy.table.geometry import Table

UR = "ros-industrial/xacro_generated/universal_robots/ur_description"
FRANKA = "oems/xacro_generated/franka_emika/franka_description"
# The package, the file in it, the base link and the tip link.
ARMS = {
    "UR10e": (UR, "urdf/ur10e.urdf", "base_link", "tool0"),
    "UR5e": (UR, "urdf/ur5e.urdf", "base_link", "tool0"),
    "FR3": (FRANKA, "robots/fr3/fr3.urdf", "fr3_link0", "fr3_link8"),
    "Gen3": ("matlab/kortex_description", "urdf/kinovaGen3.urdf", "base_link", "EndEffector_Link"),
}
TABLE = Table()
LOWEST = -1.55, -0.5, -0.45
HIGHEST = -1.08, 0.5, 0.15
CLEAR = 0.03  # m
FAR = 0.1  # m


class Meshes:
    """MuJoCo's own reading of the URDF, with only its collision meshes, beside the table."""

    def __init__(self, package, file, chain):
        root = ElementTree.parse(package / file).getroot()
        for link in root.findall("link"):
            for shape in [*link.findall("visual"), *link.findall("collision")]:
                mesh = shape.find("geometry/mesh") if shape.tag == "collision" else None
                path = mesh is not None and package / mesh.get("filename").split("/", 3)[3]
                if path and path.stat().st_size > 100:
                    mesh.set("filename", str(path))
                else:
                    link.remove(shape)
        options = {"strippath": "false", "boundmass": "0.01", "boundinertia": "0.001"}
        options |= {"balanceinertia": "true", "fusestatic": "false"}
        ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", options)
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
        table = spec.worldbody.add_body(name="table", mocap=True)
        for box in table_boxes(TABLE):
            size = np.divide(box.size, 2)
            table.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=box.centre, size=size)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        welds = self.model.body_weldid[self.model.geom_bodyid]
        is_table = self.model.geom_bodyid == self.model.body("table").id
        links = np.flatnonzero(~is_table)
        depth = {geom: self.model.body_dofadr[welds[geom]] for geom in links}
        self.pairs = [(a, b) for a in links for b in links if depth[b] > depth[a] + 1]
        poses = np.random.default_rng(0).uniform(chain.low, chain.high, (100, len(chain)))
        apart = self.distances(poses)
        # Links of a wrist are near each other by design. They count as touching, and not as near.
        self.may_be_near = np.median(apart, axis=0) < CLEAR
        self.pairs += itertools.product(links, np.flatnonzero(is_table))
        self.may_be_near = np.pad(self.may_be_near, (0, len(self.pairs) - apart.shape[1]))

    def distances(self, poses):
        rows = []
        for self.data.qpos[:] in poses:
            mujoco.mj_kinematics(self.model, self.data)
            pairs = self.pairs
            rows.append(
                [mujoco.mj_geomDistance(self.model, self.data, *p, FAR, None) for p in pairs]
            )
        return np.array(rows)

    def least(self, arm, corners):
        """Return each pair's least distance, with the mallet anywhere between the corners."""
        self.data.mocap_pos[0] = np.negative(arm.robot.base)
        points = np.array(list(itertools.product(*np.linspace(*corners, 7).T)))
        return self.distances([arm.home, *poses_at(arm, points)]).min(0)


def accepted(robot):
    arm = PlacedArm(robot, TABLE)
    try:
        return arm.workspace and arm
    except AirHockeyError:
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--count", type=int, default=60, help="mounts within reach, for each arm")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    post, (rim, _) = TABLE.goal_half_width, TABLE.workspace[0]
    before_goal = (rim, -post), (TABLE.home[0] + 0.1, post)
    for name, (package, file, *ends) in ARMS.items():
        package = options.dataset / "urdf_files" / package
        chain, counts, nearest = read_chain(package / file, *ends), Counter(), FAR
        meshes = Meshes(package, file, chain)
        for place in rng.uniform(LOWEST, HIGHEST, (20 * options.count, 3)):
            robot = Robot(*place, 0.15, kind="urdf", upright=True, chain=chain)
            if arm := accepted(robot):
                nearest = min(nearest, least := meshes.least(arm, arm.workspace).min())
                counts["accepted, and touching" if least <= 0 else "accepted"] += 1
            elif thin := accepted(replace(robot, chain=replace(chain, capsules=()))):
                least = meshes.least(thin, before_goal)
                is_clear = (least >= np.where(meshes.may_be_near, 0, CLEAR)).all()
                verdict = "clear" if is_clear else "touching" if least.min() <= 0 else "near"
                counts[f"refused, and {verdict}"] += 1
            if counts.total() == options.count:
                break
        print(name, dict(sorted(counts.items())), f"nearest {1000 * nearest:.0f} mm", flush=True)


if __name__ == "__main__":
    main()
