import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.topics import stamp_of
from support.paths import needs_ros
from support.rig import ARM, IIWA_ROS2, LBR, lab, resting
from support.system import wait_for

pytestmark = needs_ros


class TestFaults:
    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("lab")
        with lab(folder, "calibration:=identity", parameters={"homing_speed": 0.5}) as rig:
            rig.ticks(25)
            rig.before_arming = rig.state, list(rig.commands)
            yield rig

    @pytest.fixture
    def rig(self, shared):
        shared.blocked = shared.driver_silent = False
        shared.receipts, shared.driver_clock_offset = True, 0
        shared.puck = resting(0.5, 0.0)
        shared.arm()
        return shared

    @staticmethod
    def assert_latched(rig, reason):
        rig.wait_until_stopped()
        assert reason in rig.state
        rig.assert_braked_within_limits()
        rig.wait(lambda: reason in rig.diagnostics["mallet"].message)
        rig.blocked = rig.driver_silent = False
        count = len(rig.commands)
        rig.ticks(15)
        assert len(rig.commands) == count
        assert rig.state.startswith("stopped")

    def test_robot_starts_disarmed_and_silent(self, shared):
        assert shared.before_arming == ("disarmed: waiting to be armed", [])

    def test_commands_are_stamped_paths_on_the_drivers_clock(self, rig):
        rig.stop()
        rig.driver_clock_offset = 7
        rig.arm()
        rig.start_moving()
        rig.wait(lambda: len(rig.messages[-1].points) > 3)
        message = rig.messages[-1]
        assert message.header.stamp.sec > rig.pucks[-1].header.stamp.sec + 3
        assert message.joint_names == LBR["names"]
        assert {(len(p.positions), len(p.velocities)) for p in message.points} == {(7, 0)}
        rig.stop()

    def test_without_receipts_commands_are_single_points_and_get_time_to_catch_up(self, rig):
        rig.receipts = False
        rig.wait(lambda: "No usable receipts" in rig.system.output)
        rig.start_moving()
        assert (stamp_of(rig.messages[-1]), len(rig.messages[-1].points)) == (0, 1)
        rig.blocked = True
        rig.wait(lambda: rig.messages[-1].points[0].time_from_start.nanosec > 40_000_000)

    def test_stop_brakes_and_latches(self, rig):
        rig.start_moving()
        rig.client.trigger("mallet/stop")
        self.assert_latched(rig, "mallet/stop was called")

    def test_stale_joint_states_brake_and_refuse_arming(self, rig):
        rig.start_moving()
        rig.driver_silent, rig.puck = True, resting(0.5, 0.0)
        rig.wait_until_stopped()
        assert "joint states are stale" in rig.refusal()
        self.assert_latched(rig, "joint states are stale")

    def test_a_silent_policy_brakes(self, rig):
        rig.start_moving()
        policy = rig.system.nodes()["policy"]
        os.kill(policy, signal.SIGSTOP)
        try:
            rig.wait_until_stopped()
        finally:
            os.kill(policy, signal.SIGCONT)
        self.assert_latched(rig, "targets are stale")

    @pytest.mark.parametrize("topic", ["/airhockey/mallet/target", LBR["trajectory"]])
    def test_a_rival_publisher_is_named_and_stops_the_arm(self, rig, topic):
        from geometry_msgs.msg import PointStamped
        from trajectory_msgs.msg import JointTrajectory

        rig.start_moving()
        kind = JointTrajectory if topic == LBR["trajectory"] else PointStamped
        publisher = rig.node.create_publisher(kind, topic, 10)
        self.assert_latched(rig, f"also publishes on {topic}")
        rig.wait(lambda: rig.node.get_fully_qualified_name() in rig.refusal())
        rig.node.destroy_publisher(publisher)

    def test_a_gripper_is_ignored_and_other_values_for_our_joints_are_named(self, rig):
        from sensor_msgs.msg import JointState

        publisher = rig.node.create_publisher(JointState, LBR["states"], 10)
        message = JointState(name=["finger"], position=[0.0])

        def publish():
            message.header.stamp = rig.stamp()
            publisher.publish(message)

        rig.after_state = publish  # So it is always the newest on the topic.
        rig.wait(lambda: publisher.get_subscription_count() == 4)
        rig.arm()
        rig.start_moving()
        rig.ticks(100)
        assert rig.state.startswith("active")
        rig.stop()
        message.name, message.position = LBR["names"], (rig.goal + 0.03).tolist()
        rig.ticks(10)
        rig.wait(lambda: "disagree, lbr_A1 is both" in rig.refusal())
        assert rig.node.get_fully_qualified_name() in rig.refusal()
        rig.after_state = None
        rig.node.destroy_publisher(publisher)

    def test_requests_to_arm_that_wait_behind_a_stop_are_refused(self, rig):
        from std_srvs.srv import Trigger

        from airhockey_policy.arm.state import OVERTAKEN

        arm, stop = (rig.node.create_client(Trigger, f"mallet/{n}") for n in ("arm", "stop"))
        rig.wait(lambda: arm.service_is_ready() and stop.service_is_ready())
        rig.stop()
        rig.commands.clear()
        typed_at, mallet = time.monotonic(), rig.system.nodes()["mallet"]
        os.kill(mallet, signal.SIGSTOP)
        try:
            wait_for(lambda: "T" in Path(f"/proc/{mallet}/stat").read_text().split()[2])
            replies = [client.call_async(Trigger.Request()) for client in (arm, arm, arm, stop)]
        finally:
            os.kill(mallet, signal.SIGCONT)
        rig.wait(lambda: all(reply.done() for reply in replies))
        assert [reply.result().success for reply in replies[1:]] == [False, False, True]
        with pytest.raises(AirHockeyError, match=OVERTAKEN):
            rig.client.arm(typed_at)
        rig.wait_until_stopped()
        assert np.ptp([rig.joints, *rig.commands], axis=0).max() < 1e-3

    def test_a_blocked_arm_brakes(self, rig):
        rig.joints, rig.blocked = rig.joints + np.eye(7)[0] * 0.1, True
        self.assert_latched(rig, "following error")
        assert rig.commands[-1] == pytest.approx(ARM.home + np.eye(7)[0] * 0.1, abs=2e-3)

    def test_a_jump_of_the_drivers_clock_brakes(self, rig):
        rig.start_moving()
        rig.driver_clock_offset = -30
        self.assert_latched(rig, "clock jumped by -")
        rig.driver_clock_offset = 0

    def test_a_jump_of_the_ros_clock_brakes(self, rig):
        rig.start_moving()
        rig.client.set_parameter("mallet", "use_sim_time", True)  # Without /clock, it reads zero.
        self.assert_latched(rig, "the ROS clock jumped")
        rig.client.set_parameter("mallet", "use_sim_time", False)

    @pytest.mark.parametrize("velocities", ["none", "nan"])
    def test_a_blackout_or_missing_velocities_are_no_fault(self, rig, velocities):
        rig.velocities = velocities
        rig.start_moving()
        rig.puck = lambda: None
        rig.wait(lambda: rig.targets[-1].point.x == -0.86)
        rig.wait(lambda: np.abs(rig.joints - ARM.home).max() < 1e-3)
        assert rig.state.startswith("active")
        rig.velocities = "true"

    def test_homing_is_slow_and_starts_from_the_measured_pose(self, rig):
        rig.stop()
        start = ARM.home + np.array([0.2, -0.2, 0, 0.1, 0, 0, 0.3])
        rig.joints = rig.goal = start
        rig.arm()
        rig.wait(lambda: np.allclose(rig.commands[-1], ARM.home))
        commands = np.array(rig.commands)
        assert np.abs(commands[0] - start).max() < 0.002
        assert rig.differences(1).max() <= 0.5 * 0.02 + 1e-9
        assert ARM.pose(commands).tip[:, 2].min() > 0.056

    def test_arming_is_refused_with_the_mallet_in_the_table(self, rig):
        rig.stop()
        rig.joints = rig.goal = ARM.home + np.eye(7)[1] * 0.1
        rig.ticks(10)
        code, output = rig.run("arm")
        rig.joints = rig.goal = ARM.home
        assert code != 0
        assert "too low" in output


def test_arming_needs_a_calibration(tmp_path):
    with lab(tmp_path) as rig:
        assert "no calibration" in rig.refusal()
        assert rig.ticks(10) == [None] * 10
        assert not rig.commands


@pytest.mark.parametrize(
    ("number", "driver", "controller", "period"),
    [(signal.SIGINT, "iiwa_ros2", "trajectory", 0.02), (signal.SIGTERM, "lbr", "forward", 0.02)],
)
def test_signals_brake_before_exit_even_twice(tmp_path, number, driver, controller, period):
    arguments = ("calibration:=identity", f"driver:={driver}", f"controller:={controller}")
    with lab(tmp_path, *arguments, driver=LBR if driver == "lbr" else IIWA_ROS2) as rig:
        rig.arm()
        rig.start_moving()
        for _ in range(2):
            os.killpg(rig.system.popen.pid, number)
            rig.client.spin(0.02)
        rig.wait(lambda: rig.system.ended)
        rig.wait_for_silence()
        assert rig.system.wait() == 0
        assert "Traceback" not in rig.system.output
        assert type(rig.messages[-1]).__name__.startswith("Joint" if driver != "lbr" else "Float64")
        rig.assert_braked_within_limits(period)


def test_a_dead_policy_brakes_and_ends_the_run(tmp_path):
    with lab(tmp_path, "calibration:=identity", "speed_scale:=0.6") as rig:
        rig.arm()
        rig.start_moving()
        os.kill(rig.system.nodes()["policy"], signal.SIGKILL)
        rig.wait(lambda: rig.system.ended)
        rig.wait_for_silence()
        assert rig.system.wait() == 1
        rig.assert_braked_within_limits()
        assert (rig.differences(1) <= 0.6 * 0.801 * ARM.robot.chain.speeds * 0.02).all()


@pytest.mark.long
def test_virtual_shots_meet_a_real_arm_on_its_own_mount(tmp_path):
    # A parked mallet concedes this shot, and the guard has two seconds to meet it.
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.6,0.09,-1.0,0\n")
    arguments = "arm:=real", "puck:=sim", f"shots:={shots}", "count:=1"
    with lab(tmp_path, *arguments, mode="hil", parameters={"base_z": -0.07}) as rig:
        rig.puck = lambda: None
        rig.ticks(60)
        assert not rig.commands
        assert "Shot" not in rig.system.output
        rig.arm()
        rig.wait(lambda: rig.system.ended)
        assert rig.system.wait() == 0
        assert "Saved 1 of 1" in rig.system.output
        assert "Broken" not in rig.system.output


@pytest.mark.long
def test_a_real_puck_is_refereed_against_the_simulated_arm(tmp_path):
    arguments = ("arm:=sim", "puck:=real", "calibration:=identity", "model:=centre", "count:=1")
    with lab(tmp_path, *arguments, mode="hil") as rig:
        simulator = rig.diagnostics.get
        rig.wait(lambda: getattr(simulator("simulator"), "message", "") == "between shots")
        # The twin takes its speed from the stamps, so this puck must move by their clock.
        start = time.time()
        rig.puck = lambda: (0.9 - (time.time() - start), 0.0, 0.0)
        rig.wait(lambda: rig.system.ended)
        assert "Saved 1 of 1" in rig.system.output
        assert not rig.commands
