"""`identify` finds the delays of a simulated rig that it is not told."""

import json
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pytest

from airhockey_policy import topics
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.identification.rig import _commanded_path
from airhockey_policy.recording.identification.touches import find_touches, measure_touches
from airhockey_policy.recording.roles import Roles
from airhockey_policy.simulation.match import ServedMatch
from airhockey_policy.simulation.robot import SimulatedRobot, run
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.world import CHALLENGE, load_setup
from airhockey_policy.world.sensor import Sensor
from support import bags

RIG = replace(CHALLENGE, driver=replace(CHALLENGE.driver, lag_ms=65.0), sensor=Sensor(45.0))
NAMES = RIG.robot.chain.names
KINDS = bags.TYPES.types


@pytest.fixture(scope="module")
def played():
    """Each tick's time, sensed puck, joints and command."""
    robot, ticks, commands = SimulatedRobot(load_defender("kalman", RIG), RIG), [], []
    send = robot.drive.send
    robot.drive.send = lambda position, *rest: (commands.append(position), send(position, *rest))
    match = ServedMatch(robot.drive, load_shots("wild_validation", RIG, 7))
    for _ in takewhile(lambda _: len(match.score.outcomes) < 7, run(match, robot)):
        ticks.append((100 + 0.02 * len(ticks), robot.seen, robot.world.joints[0]))
    return [(*tick, command) for tick, command in zip(ticks, commands, strict=True)]


def trajectory(stamp, *points):
    def point(seconds, position):
        wait = KINDS["builtin_interfaces/msg/Duration"](0, round(1e9 * seconds))
        return KINDS["trajectory_msgs/msg/JointTrajectoryPoint"](position, *np.zeros((3, 0)), wait)

    points = [point(*pair) for pair in points]
    return KINDS["trajectory_msgs/msg/JointTrajectory"](bags.header(stamp, ""), NAMES, points)


def recorded(path, played, stamped, offset, drive="setup"):
    """The driver's clock is `offset` ahead. The bag names the default setup, without the delays."""

    def settings(node, **values):
        text = KINDS["std_msgs/msg/String"](topics.encode(**values))
        return 99, f"/airhockey/{node}/settings", text

    messages = [settings("policy", setup="challenge"), settings("simulator", drive=drive)]
    last, lead = played[0][3], RIG.driver.link.lead
    for time, puck, joints, command in played:
        state = bags.header(time + offset, ""), NAMES, joints, *np.zeros((2, 0))
        messages.append((time, "/lbr/joint_states", KINDS["sensor_msgs/msg/JointState"](*state)))
        messages.append((time, "/airhockey/puck/raw", bags.point(time, (*(puck or (0, 0)), 0))))
        path_on = trajectory(time + offset, (lead, last), (lead + 0.02, command))
        sent = (time, path_on) if stamped else (time + lead, trajectory(0, (0.02, command)))
        messages.append((sent[0], "/airhockey/mallet/commands", sent[1]))
        last = command
    return bags.write(path, messages)


def identified(cli, bag):
    words = "--calibration", "identity", "--output", bag.with_suffix(".yaml"), "--json"
    result = json.loads(cli("identify", bag, *words)[1])
    return load_setup(bag.with_suffix(".yaml")), result["missing"]


@pytest.mark.parametrize(("stamped", "offset"), [(True, 7.0), (False, 0.0)])
def test_both_delays_and_the_mallets_restitution_are_written(
    cli, tmp_path, played, stamped, offset
):
    found, _ = identified(cli, recorded(tmp_path / "bag", played, stamped, offset))
    assert (found.driver.lag_ms, found.sensor.delay_ms) == pytest.approx((65, 45), abs=5)
    assert found.physics.mallet_restitution == pytest.approx(0.434, abs=0.03)
    assert found.table == CHALLENGE.table


def test_the_ideal_drive_says_nothing_of_a_drivers_lag(cli, tmp_path, played):
    found, missing = identified(cli, recorded(tmp_path / "bag", played, True, 0.0, "ideal"))
    assert (found.driver.lag_ms, missing["lag_ms"]) == (40, "no bag ran behind the driver lbr")


def test_a_mallet_that_stands_still_shows_its_restitution_and_no_delay():
    times, reach = np.arange(-0.4, 0.4, 0.01), CHALLENGE.table.reach
    touches, mallet = [], np.c_[times, 0 * times, 0 * times]
    for speed in range(1, 7):
        x = reach + speed * np.where(times < 0, -times, 0.6 * times)
        touches += find_touches(np.c_[times, x, 0 * x], mallet, reach)
    restitution, delay = measure_touches(touches)
    assert restitution.value == pytest.approx(0.6)
    assert "the mallet moves towards the puck" in delay


def test_in_lockstep_a_step_that_is_given_more_time_starts_where_the_path_has_come_to(tmp_path):
    text = KINDS["std_msgs/msg/String"](topics.encode(lockstep=True, joint_names=",".join(NAMES)))
    messages = [(99, "/airhockey/policy/settings", text)]
    for tick in range(2):
        time, points = 100 + 0.02 * tick, [np.full(7, 1.0 * n) for n in (tick, tick + 1)]
        command = trajectory(time, (0.01, points[0]), (0.11, points[1]))
        messages.append((time, "/airhockey/mallet/commands", command))
    recording = Roles(bags.write(tmp_path / "bag", messages), TopicOptions())
    knots, points = _commanded_path(recording, 100 * 10**9, 100 * 10**9)
    assert knots == pytest.approx([0.01, 0.03, 0.13])
    assert [point[0] for point in points] == pytest.approx([0, 0.2, 2])
