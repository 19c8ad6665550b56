import math
import os
import signal
import subprocess

import numpy as np
import pytest

from airhockey_policy.arm import iiwa
from airhockey_policy.arm.kinematics import Kinematics
from airhockey_policy.simulation.shots import load_shots
from support.paths import needs_ros
from support.rig import IIWA_ROS2, LBR, lab, resting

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

    def test_commands_are_valid_on_every_release(self, rig):
        message = rig.messages[-1]
        (point,) = message.points
        assert (message.header.stamp.sec, message.header.stamp.nanosec) == (0, 0)
        assert message.joint_names == LBR["names"]
        assert (len(point.positions), len(point.velocities)) == (7, 0)
        assert point.time_from_start.nanosec == 20_000_000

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

    def test_a_target_that_is_not_finite_brakes(self, rig):
        from geometry_msgs.msg import Point, PointStamped

        publisher = rig.node.create_publisher(PointStamped, "mallet/target", 10)
        bad = PointStamped(point=Point(x=math.nan))
        rig.start_moving()
        rig.wait(lambda: publisher.publish(bad) or rig.state.startswith("stopped"))
        rig.node.destroy_publisher(publisher)
        self.assert_latched(rig, "not finite")

    def test_a_blocked_arm_brakes(self, rig):
        rig.joints, rig.blocked = rig.joints + np.eye(7)[0] * 0.1, True
        self.assert_latched(rig, "following error")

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

    @pytest.mark.parametrize(("pause", "state"), [(0.3, "active"), (1.2, "stopped")])
    def test_no_burst_follows_a_stall(self, rig, pause, state):
        mallet = rig.system.nodes()["mallet"]
        os.kill(mallet, signal.SIGSTOP)
        # The node may have stopped with a lock of DDS in hand, which would hold us up as well.
        with subprocess.Popen(["sh", "-c", f"sleep {pause}; kill -CONT {mallet}"]) as waker:
            rig.client.spin(pause / 2)
            rig.commands.clear()
            rig.wait(lambda: waker.poll() is not None)
        ticks = len(rig.ticks(20))
        assert len(rig.commands) <= ticks + 8  # Catching up would add 15 or more.
        assert rig.state.startswith(state)

    @pytest.mark.parametrize("velocities", ["none", "nan"])
    def test_a_blackout_or_missing_velocities_are_no_fault(self, rig, velocities):
        rig.velocities = velocities
        rig.start_moving()
        rig.puck = lambda: None
        rig.wait(lambda: rig.targets[-1].point.x == -0.86)
        rig.wait(lambda: np.abs(rig.joints - iiwa.HOME_POSE).max() < 1e-3)
        assert rig.state.startswith("active")
        rig.velocities = "true"

    def test_homing_is_slow_and_starts_from_the_measured_pose(self, rig):
        rig.stop()
        start = iiwa.HOME_POSE + np.array([0.2, -0.2, 0, 0.1, 0, 0, 0.3])
        rig.joints = rig.goal = start
        rig.arm()
        rig.wait(lambda: np.allclose(rig.commands[-1], iiwa.HOME_POSE))
        commands = np.array(rig.commands)
        assert np.abs(commands[0] - start).max() < 0.002
        assert rig.differences(1).max() <= 0.5 * 0.02 + 1e-9
        assert Kinematics().pose(commands).tip[:, 2].min() > 0.056

    def test_arming_is_refused_with_the_mallet_in_the_table(self, rig):
        rig.stop()
        rig.joints = rig.goal = iiwa.HOME_POSE + np.eye(7)[1] * 0.1
        rig.ticks(10)
        code, output = rig.run("arm")
        rig.joints = rig.goal = iiwa.HOME_POSE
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
        assert (rig.differences(1) <= 0.6 * 0.85 * iiwa.SPEED_LIMITS * 0.02).all()


def test_virtual_shots_meet_the_real_arm(tmp_path):
    # A parked mallet concedes this shot. It is repeated, since a busy machine can cost one.
    shot, shots = load_shots("validation")[0], tmp_path / "shots.csv"
    shots.write_text("x,y,vx,vy\n" + f"{shot.x},{shot.y},{shot.vx},{shot.vy}\n" * 4)
    arguments = "arm:=real", "puck:=sim", f"shots:={shots}", "count:=4"
    with lab(tmp_path, *arguments, mode="hil") as rig:
        rig.puck = lambda: None
        rig.ticks(60)
        assert not rig.commands
        assert "Shot" not in rig.system.output
        rig.arm()
        rig.wait(lambda: rig.system.ended)
        assert rig.system.wait() == 0
        assert "Shot 4/4: " in rig.system.output
        assert "(saved)" in rig.system.output


def test_a_real_puck_meets_the_simulated_arm(tmp_path):
    arguments = ("arm:=sim", "puck:=real", "calibration:=identity", "model:=centre", "count:=2")
    with lab(tmp_path, *arguments, mode="hil") as rig:
        rig.wait(lambda: rig.state.startswith("active"))
        for number, y in enumerate((0.0, 0.092), 1):
            rig.throw_until(
                lambda n=number: f"Shot {n}/2" in rig.system.output, throws=4, seconds=8, y=y, vy=0
            )
        assert "Shot 1/2: returned" in rig.system.output
        assert "Shot 2/2: conceded" in rig.system.output
        assert not rig.commands
