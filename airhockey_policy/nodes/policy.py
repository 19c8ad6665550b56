"""The policy node: a tracker sample in, a mallet target out."""

from __future__ import annotations

from geometry_msgs.msg import PointStamped, PoseArray
from std_msgs.msg import String
from std_srvs.srv import Trigger

from airhockey_policy.bringup.node_settings import PolicySettings
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.nodes import wire
from airhockey_policy.nodes.base import OK, WARN, BaseNode, Status
from airhockey_policy.nodes.joint_input import JointInput
from airhockey_policy.nodes.model_loader import ModelLoader
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.session import Session
from airhockey_policy.table.geometry import HOME_XY, TABLE_FRAME, TIP_HEIGHT


class PolicyNode(BaseNode[PolicySettings]):
    def __init__(self) -> None:
        super().__init__("policy", PolicySettings())
        settings = self.settings
        self._loader = ModelLoader(self)
        self._session = Session(self._loader.take(settings.model), settings.kinematics(), settings)
        self._announced: Defender | None = None
        self._model = self._next_model = settings.model
        self._target = self.create_publisher(PointStamped, wire.TARGET, wire.QUEUED)
        self._contract = self.create_publisher(String, wire.CONTRACT, wire.LATCHED)
        self._joints = JointInput(self)
        self.create_subscription(PoseArray, wire.PUCK, self._on_puck, self.input_qos)
        self.create_service(Trigger, wire.RESET, self._on_reset)
        self._announce()

    def apply(self, settings: PolicySettings, changed: set[str]) -> None:
        if "model" not in changed:
            return
        try:
            self._session.pending = self._loader.take(settings.model)
        except AirHockeyError as error:
            raise AirHockeyError(f"{error}. Keeping {self._next_model}.") from None
        self._next_model = settings.model
        self._session.switch_if_idle()
        self._announce()

    def status(self) -> Status:
        session = self._session
        values = {
            "model": self._model,
            "pending_model": self._next_model if session.pending else "",
            "shots": session.shots,
        }
        if self._joints.latest is None:
            return Status(WARN, f"no joint states: {self._joints.reader.problem}", values)
        return Status(OK, "defending" if session.in_shot else "waiting for a shot", values)

    def finish(self, signal_number: int | None) -> int:
        self._loader.close()
        return 0

    def _on_puck(self, message: PoseArray) -> None:
        stamp = wire.nanoseconds(message.header.stamp)
        self._joints.when_paired(stamp, lambda: self._answer(message, stamp))

    def _answer(self, message: PoseArray, stamp: int) -> None:
        joints, target = self._joints.latest, PointStamped()
        position = self._session.step(wire.puck_position(message), joints) if joints else HOME_XY
        target.header.stamp, target.header.frame_id = message.header.stamp, TABLE_FRAME
        target.point.x, target.point.y, target.point.z = *position, TIP_HEIGHT
        self._target.publish(target)
        self.count_output(stamp)
        self._announce()

    def _announce(self) -> None:
        defender = self._session.defender
        if defender is not self._announced:
            self._announced, self._model = defender, self._next_model
            self._contract.publish(String(data=defender.contract.to_json()))
            self.get_logger().info(f"Using the model {self._model}")

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._session.reset()
        response.success, response.message = True, "the shot is over and the memory is clear"
        return response
