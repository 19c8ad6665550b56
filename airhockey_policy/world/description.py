"""What a driver's `robot_description` says of the arm, held against the setup."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from airhockey_policy.arm.chain import Chain
from airhockey_policy.arm.comparison import axis_distance, is_nominal, tip_distance, with_geometry
from airhockey_policy.arm.robot import GANTRY, URDF
from airhockey_policy.arm.urdf.chains import chains_through
from airhockey_policy.arm.urdf.document import Document
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.findings import Finding
from airhockey_policy.world.setup import Setup

CHECK = "description"
# iiwa_ros2 and lbr_fri_ros2_stack describe the same arm 0.4 mm apart.
_SAME_ARM = 0.003  # m
# The nearest two of UR's arms, the UR5 and the UR5e, are 73 mm apart.
_LARGEST_CALIBRATION = 0.05  # m
_LBR_HARDWARE = "lbr_ros2_control"
_UR_HARDWARE = "ur_robot_driver"
_OWN_URDF = "or save the description as a file, and name it in the setup with `kind: urdf`"


class Description:
    """`names` are the arm's joints as the driver calls them, base first.

    Attributes:
        plugin: the ros2_control hardware behind those joints, if the description names it.
        findings: all that it shows.
    """

    def __init__(self, text: str, setup: Setup, names: Sequence[str]) -> None:
        self._setup, self._names = setup, list(names)
        self.plugin, self._parameters = "", dict[str, str]()
        self._chain: Chain | None = None
        try:
            document = Document(text)
            self._read_hardware(document)
            self._chain = self._nearest_chain(document)
            self.findings = [self._compare(self._chain)]
        except AirHockeyError as error:
            self.findings = [Finding("warning", CHECK, f"could not check the arm: {error}")]
        self.findings += self._feedback()

    @property
    def may_be_a_real_ur(self) -> bool:
        return self.plugin.startswith(_UR_HARDWARE) or not self.plugin

    def calibrated(self) -> Setup:
        """Return the setup with a UR's factory calibration, or as it is if there is none."""
        setup, chain = self._setup, self._chain
        if setup.driver.kind != "ur" or not chain or not self._fits(chain):
            return setup
        arm, taken = setup.kinematics, with_geometry(setup.robot.chain, chain)
        distance = max(axis_distance(arm, chain), tip_distance(arm, taken))
        if is_nominal(arm, chain) or distance > _LARGEST_CALIBRATION:
            return setup
        return replace(setup, robot=replace(setup.robot, chain=taken))

    def _read_hardware(self, document: Document) -> None:
        for system in document.root.findall("ros2_control"):
            if any(joint.get("name") in self._names for joint in system.findall("joint")):
                self.plugin = system.findtext("hardware/plugin", "").strip()
                self._parameters = {
                    parameter.get("name", ""): (parameter.text or "").strip()
                    for parameter in system.findall("hardware/param")
                }

    def _nearest_chain(self, document: Document) -> Chain:
        """Nothing says which of its links the setup's base is, so the one that fits best counts."""
        chains, robot = chains_through(document, self._names), self._setup.robot
        if robot.kind == URDF:  # The lab's own file may begin with a stand that the driver's lacks.
            ours, (first, *others) = robot.chain.joints[0], chains[0].joints
            first = replace(first, offset=ours.offset, orientation=ours.orientation)
            chains.append(replace(chains[0], joints=(first, *others)))
        if not self._fits(chains[0]):
            return chains[0]
        return min(chains, key=lambda chain: round(axis_distance(self._setup.kinematics, chain), 6))

    def _fits(self, chain: Chain) -> bool:
        ours, theirs = ([j.sliding for j in c.joints] for c in (self._setup.robot.chain, chain))
        return chain.names == self._names and ours == theirs

    def _compare(self, chain: Chain) -> Finding:
        setup, robot = self._setup, self._setup.robot
        how = " (its model:= is iiwa7 by default)" * (setup.driver.kind == "lbr")
        remedy = f"start the driver for your arm{how}, or correct the setup's `kind`, {_OWN_URDF}"
        if not self._fits(chain):
            found = f"the driver's arm has the joints {', '.join(chain.names)}"
            return Finding("error", CHECK, f"{found}, and is not the setup's {robot.kind}", remedy)
        # The gantry of a setup is any two axes along the table, whichever way their base faces.
        distance = 0.0 if robot.kind == GANTRY else axis_distance(setup.kinematics, chain)
        if distance > _SAME_ARM:
            found = f"the driver's arm is {1000 * distance:.0f} mm from the setup's {robot.kind}"
            if self.calibrated() != setup:
                remedy = "its factory calibration is taken as our nodes start, so launch them again"
            return Finding("error", CHECK, found, remedy)
        for ours, theirs in zip(robot.chain.driven, chain.driven, strict=True):
            if (fastest := setup.driver.speed_limit * ours.speed) > theirs.speed:
                found = f"the driver limits {theirs.name} to a speed of {theirs.speed:.2f}"
                remedy = f"lower speed_limit, {_OWN_URDF}"
                return Finding("error", CHECK, f"{found}, and we command {fastest:.2f}", remedy)
        if self.plugin.startswith(_UR_HARDWARE) and is_nominal(setup.kinematics, chain):
            found = "the driver has no factory calibration, so the mallet may be centimetres off"
            remedy = "extract it with ur_calibration, and give it as `kinematics_params_file:=`"
            return Finding("warning", CHECK, found, remedy)
        return Finding("ok", CHECK, f"the driver's arm is the setup's {robot.kind}")

    def _feedback(self) -> Iterator[Finding]:
        """With `open_loop` the LBR driver has no measured position: its LBRState echoes too."""
        if not self.plugin.startswith(_LBR_HARDWARE):
            if not self.plugin and self._setup.driver.kind == "lbr":
                found = "could not check open_loop: the description names no hardware for the arm"
                yield Finding("warning", "feedback", found, "see that the driver has it false")
        elif self._parameters.get("open_loop", "").lower() == "true":
            found = (
                "the driver's open_loop is true, so it reports its own command as the position, "
                "and a blocked arm would go unseen"
            )
            remedy = "set `open_loop: false` in its lbr_system_config.yaml, and start it again"
            yield Finding("error", "feedback", found, remedy)
        else:
            yield Finding("ok", "feedback", "the driver reports measured positions")
