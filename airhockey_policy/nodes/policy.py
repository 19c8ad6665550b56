"""The policy node: a tracker sample in, a mallet target out."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from geometry_msgs.msg import PointStamped, PoseArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from airhockey_policy import topics
from airhockey_policy.bringup.node_settings import PolicySettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.activity import GAME, Activity
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.fitness import StepTimes, repeatable_step
from airhockey_policy.policy.levels import LEVELS
from airhockey_policy.policy.session import Session
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.base import ERROR, OK, WARN, BaseNode, Status
from airhockey_policy.ros.joint_input import JointInput
from airhockey_policy.ros.loop import Loop
from airhockey_policy.ros.model_loader import ModelLoader
from airhockey_policy.ros.stances import stance_message
from airhockey_policy.ros.step_output import StepOutput
from airhockey_policy.table.geometry import Point

if TYPE_CHECKING:
    from airhockey_policy.nodes.mallet import MalletNode

_MEASURING_INTERVAL_S = 0.5


class PolicyNode(BaseNode[PolicySettings]):
    """With `mallet`, the three nodes share a process and the tracker calls `take_puck`."""

    def __init__(self, loop: Loop, mallet: MalletNode | None = None) -> None:
        super().__init__("policy", PolicySettings(), loop)
        settings = self.settings
        self._loader = ModelLoader(self)
        defender = self._loader.take(settings.model)
        self._session = Session(defender, self.setup, settings, settings)
        self._announced: Defender | None = None
        self._model = self._next_model = settings.model
        self._mallet = mallet
        self._target = self.create_publisher(PointStamped, topics.TARGET, wire.QUEUED)
        self._stance = self.create_publisher(JointState, topics.STANCE, wire.QUEUED)
        self._contract = self.create_publisher(String, topics.CONTRACT, wire.LATCHED)
        self._identity = self.create_publisher(String, topics.MODEL, wire.LATCHED)
        self._fault = self.create_publisher(String, topics.POLICY_FAULT, wire.LATCHED)
        self._step_times, self._reported = StepTimes(), ""
        loop.every(_MEASURING_INTERVAL_S, self._measure_anew)
        self._steps = StepOutput(self, topics.STEPS)
        self._memory = self.create_publisher(Float64MultiArray, topics.MEMORY, wire.SENSOR)
        self._crossing = self.create_publisher(Float64MultiArray, topics.CROSSING, wire.QUEUED)
        self._activity = self.create_publisher(String, topics.ACTIVITY, wire.LATCHED)
        self._doing: Activity | None = None
        self._attacker_identity = self.create_publisher(String, topics.ATTACKER, wire.LATCHED)
        self._attack_steps = StepOutput(self, topics.ATTACK_STEPS)
        # Loaded in any case, so that a game can begin without holding up a tick.
        self._attacker = self._loader.take(settings.attacker, "attacker")
        self._attacker_source = settings.attacker
        self._announced_attacker: Defender | None = None
        self._short_reach = self.setup.kinematics.playable.warning
        self._play(settings)
        self._joints = mallet.joints if mallet else JointInput(self)
        if mallet is None:
            self.listen(PoseArray, topics.PUCK, lambda data: self.take_puck(*cdr.read_puck(data)))
        self.create_service(Trigger, topics.RESET, self._on_reset)
        self._announce()

    def apply(self, settings: PolicySettings, changed: set[str]) -> None:
        model = self._take("model", settings.model) if "model" in changed else None
        if "attacker" in changed:
            self._attacker = self._take("attacker", settings.attacker)
            self._attacker_source = settings.attacker
        if model:
            self._session.pending, self._next_model = model, settings.model
        self._play(settings)
        self._session.switch_if_idle()
        self._announce()

    def _play(self, settings: PolicySettings) -> None:
        play, self._session.level = settings.play, LEVELS[settings.level]
        if play == GAME and self._session.attack is None and self._short_reach:
            self.get_logger().warning(self._short_reach)
        self._session.attack_with(self._attacker if play == GAME else None)

    def _take(self, role: str, source: str) -> Defender:
        try:
            return self._loader.take(source, role)
        except AirHockeyError as error:
            raise AirHockeyError(f"{error}. Keeping {getattr(self.settings, role)}.") from None

    def status(self) -> Status:
        session = self._session
        values = {
            "model": self._model,
            "pending_model": self._next_model if session.pending else "",
            "shots": session.shots,
            "activity": session.activity.value,
        }
        if self._reported:
            return Status(ERROR, self._reported, values)
        if self._joints.latest is None:
            return Status(WARN, f"no joint states: {self._joints.reader.problem}", values)
        level = WARN if session.activity is Activity.OUT_OF_REACH else OK
        return Status(level, session.activity.text, values)

    def finish(self, signal_number: int | None) -> int:
        self._loader.close()
        return 0

    def take_puck(self, stamp: int, puck: Point | None, before: Point | None) -> None:
        self._joints.when_paired(stamp, lambda: self._answer(stamp, puck, before))

    def _answer(self, stamp: int, puck: Point | None, before: Point | None) -> None:
        joints, start = self._joints.latest, time.monotonic()
        point = self._session.step(puck, joints, before) if joints else self.setup.table.home
        target = *point, self.setup.robot.tip_height
        busy = self._session.running or self._session.activity is Activity.ATTACKING
        if busy and not self.settings.lockstep:
            self._step_times.add(time.monotonic() - start)
            if joints and self._step_times.problem and not self._reported:
                slow = self._session.defender if self._session.running else self._attacker
                self._late_step = repeatable_step(slow, self.setup.kinematics, puck, joints)
        if self._mallet:
            self._mallet.take_target(stamp, "", target, self._session.stance)
            self.loop.afterwards.append(lambda: self._publish(stamp, target))
        else:
            self._publish(stamp, target)

    def _publish(self, stamp: int, target: tuple[float, ...]) -> None:
        if self._session.stance:
            self._stance.publish(stance_message(stamp, self._session.stance))
        self._target.publish(cdr.write_point(stamp, target))
        self.count_output(stamp)
        self._announce()
        running, attack = self._session.running, self._session.attack
        self._steps.publish(self._session.acted)
        self._attack_steps.publish(attack.acted if attack else ())
        if running and self._memory.get_subscription_count():
            self._memory.publish(Float64MultiArray(data=self._session.actor.memory_channels()))
        if running and (chances := self._session.actor.crossing()):
            self._crossing.publish(Float64MultiArray(data=chances))

    def _measure_anew(self) -> None:
        """So that arming goes by how fast the model is now. Until then the arm is stopped."""
        if self._reported:
            self._step_times.measure_anew(self._late_step, time.monotonic)
            self._announce()

    def _announce(self) -> None:
        defender = self._session.defender
        if defender is not self._announced:
            self._announced, self._model = defender, self._next_model
            self._contract.publish(String(data=defender.contract.to_json()))
            self._identity.publish(_identity(self._model, defender))
            self.get_logger().info(f"Using the model {self._model}")
            self._step_times = StepTimes()
        attack = self._session.attack
        if attack and attack.actor.defender is not self._announced_attacker:
            self._announced_attacker = attack.actor.defender
            self._attacker_identity.publish(_identity(self._attacker_source, attack.actor.defender))
            self.get_logger().info(f"Using the attacker {self._attacker_source}")
            self._step_times = StepTimes()
        if (activity := self._session.activity) is not self._doing:
            self._doing = activity
            self._activity.publish(String(data=topics.encode(activity=activity.value)))
            if activity is Activity.OUT_OF_REACH:
                self.get_logger().warning(
                    "The puck is out of reach. To fetch it, use the arm's own safety stop"
                )
        if self._step_times.problem != self._reported:
            self._reported = self._step_times.problem
            self._fault.publish(String(data=self._reported))

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._session.reset()
        self._announce()
        response.success, response.message = True, "the shot is over and the memory is clear"
        return response


def _identity(source: str, model: Defender) -> String:
    digest = getattr(model, "sha256", "")
    return String(data=topics.encode(source=source, name=model.contract.name, sha256=digest))
