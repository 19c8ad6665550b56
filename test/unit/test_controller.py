"""The whole control path without ROS: its interface, and what it does about each kind of puck."""

import json
import math
import re

import numpy as np
import pytest

from airhockey_policy import AirHockeyError, Controller
from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.settings import ArmSettings
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.guard import CALM_SPEED, Guard
from airhockey_policy.policy.session import Session
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drives import IdealDrive
from airhockey_policy.simulation.match import ServedMatch
from airhockey_policy.simulation.robot import SimulatedRobot
from airhockey_policy.simulation.robot_protocol import play_shots
from airhockey_policy.simulation.world import World
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import CHALLENGE, Setup
from support.setups import ARM, HOME_XY, IIWA

AT_HOME = JointReading(ARM.home, np.zeros(7))
GLIDING = Physics(drag=0)


def line(start, velocity, ticks):
    return [tuple(np.add(start, np.multiply(velocity, 0.02 * n)).tolist()) for n in range(ticks)]


class Follower:
    """An arm that is where it was told to be."""

    def __init__(self, policy="k0_robust", **options):
        self.controller = Controller(policy, **options)
        self.joints, self.velocities = self.controller.home, np.zeros(7)
        self.controller.reset(self.joints)
        self.play([None] * 30)

    def play(self, pucks):
        commands = []
        for puck in pucks:
            command = self.controller.step(puck, self.joints, self.velocities)
            self.joints, self.velocities = command.position, command.velocity
            commands.append(command.position)
        return np.array(commands)

    def mallet_path(self, pucks):
        return ARM.pose(self.play(pucks)).tip[:, :2]


def rollouts(policy, shots, physics=GLIDING, **faults):
    robot = SimulatedRobot(
        load_defender(policy, CHALLENGE), Setup(physics=physics), FaultSettings(**faults)
    )
    return list(play_shots(robot, shots))


def test_it_homes_from_where_it_is_reset_and_refuses_what_it_cannot():
    controller = Controller("kalman")
    with pytest.raises(AirHockeyError, match="call reset"):
        controller.step(None, controller.home, np.zeros(7))
    with pytest.raises(AirHockeyError, match="too low"):
        controller.reset(controller.home + 0.1 * np.eye(7)[1])
    assert controller.state == "disarmed"
    joints = controller.home + 0.1 * np.eye(7)[6]
    controller.reset(joints)
    while controller.state == "homing":
        joints = controller.step((0.5, 0.0), joints, np.zeros(7)).position
    assert (controller.state, controller.target) == ("active", HOME_XY)
    assert joints == pytest.approx(controller.home)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (((1, 2, 3), ARM.home, ARM.home), r"puck has shape \(3,\)"),
        ((None, ARM.home[:6], ARM.home), r"joints has shape \(6,\)"),
        ((None, ARM.home, "fast"), "velocities is 'fast'"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(words, cause):
    controller = Follower().controller
    with pytest.raises(AirHockeyError, match=cause):
        controller.step(*words)
    assert controller.state == "active"


def test_a_stop_brakes_and_holds_until_a_reset():
    arm, shot = Follower(), line((0.6, 0.0), (-2.5, 0.35), 60)
    moving = arm.play(shot[:6])
    arm.controller.stop()
    commands = np.vstack([moving, arm.play(shot[6:])])
    assert np.ptp(moving[-2:], axis=0).max() > 0.004
    assert (np.abs(np.diff(commands, 2, axis=0)) <= IIWA.accelerations * 0.02**2).all()
    assert np.ptp(commands[12:], axis=0).max() == 0
    assert arm.controller.state == "stopped"
    arm.controller.reset(arm.joints)
    assert arm.play([None] * 150)[-1] == pytest.approx(ARM.home)


def test_a_reset_in_mid_save_is_refused_and_the_commands_keep_the_limits():
    arm, shot = Follower(), line((0.6, 0.0), (-2.5, 0.35), 20)
    moving = arm.play(shot[:6])
    with pytest.raises(AirHockeyError, match=r"moving.*call stop"):
        arm.controller.reset(arm.joints)
    commands = np.vstack([moving, arm.play(shot[6:])])
    assert (np.abs(np.diff(commands, 2, axis=0)) <= IIWA.accelerations * 0.02**2).all()
    assert arm.controller.activity == "defending"


@pytest.mark.parametrize(
    ("options", "kind", "speed_limit"),
    [
        ({}, "lbr", 0.8),
        ({"setup": "gantry"}, "ros2_control", 0.5),
        ({"setup": "ur5e", "lagging_drive": True, "speed_limit": 0.3}, "ur", 0.3),
        ({"lagging_drive": False}, "ideal", 0.85),
    ],
)
def test_by_default_it_is_the_keeper_behind_the_setups_driver(options, kind, speed_limit):
    def commands(controller):
        arm = Follower()
        arm.controller, arm.joints, arm.velocities = (
            controller,
            controller.home,
            0 * controller.home,
        )
        controller.reset(controller.home)
        return arm.play([None] * 30 + line((0.6, 0.0), (-3, 0.6), 20))

    controller = Controller(**options)
    assert controller.setup.driver.kind == kind
    played = commands(controller)
    assert np.array_equal(played, commands(Controller("k0_keeper", **options)))
    shares = np.abs(np.diff(played, axis=0)) / 0.02 / controller.setup.robot.chain.speeds
    assert 0.2 < shares.max() <= speed_limit + 1e-9


def test_an_attacker_is_no_keeper_and_settings_may_be_a_dict():
    with pytest.raises(AirHockeyError, match="k0_attacker attacks, and cannot keep goal"):
        Controller("k0_attacker")
    with pytest.raises(AirHockeyError, match="unknown key of shot_settings 'min_speed'"):
        Controller(shot_settings={"min_speed": 1})
    with pytest.raises(AirHockeyError, match="guard_settings is 3, expected a dict"):
        Controller(guard_settings=3)
    for speed, activity in ((0.4, "defending"), (3, "waiting")):
        arm = Follower(shot_settings={"min_shot_speed": speed}, guard_settings={"guard_speed": 1})
        arm.play(line((0.6, 0.0), (-2.5, 0.0), 8))
        assert arm.controller.activity == activity


def test_the_guard_foresees_a_hidden_bank_by_the_setups_own_physics():
    def foreseen(restitution):
        guard = Guard(800, Setup(physics=Physics(drag=0, rim_restitution=restitution)))
        for puck in [*line((-0.3, 0.3), (-0.3, 0.9), 8), *[None] * 12]:
            guard.see(puck)
        return guard._estimate()[0][1]

    # It is hidden for 0.24 s, and has come 0.155 m further than the rim allows.
    assert [foreseen(share) for share in (0.7, 0.98)] == pytest.approx([0.379, 0.336], abs=0.001)


def test_joints_that_stay_unusable_stop_it():
    controller = Follower().controller
    commands = [controller.step(None, [math.nan] * 7, [0] * 7).position for _ in range(6)]
    assert (controller.state, np.isfinite(commands).all()) == ("stopped", True)
    assert "NaN" in controller.reason


@pytest.mark.parametrize("speed", [0.1, 0.35, 0.7, 1.1, 1.5, 3, 5])
def test_a_straight_puck_at_either_corner_is_met(speed):
    shots = [Shot(-0.5 if speed < 0.2 else 0.6, y, -speed, 0) for y in (-0.09, 0.09)]
    assert all(rollout.outcome.saved for rollout in rollouts("k0_robust", shots))


@pytest.mark.parametrize("policy", ["k0", "inactive"])
def test_slow_pucks_are_met_calmly_with_any_model(policy):
    shots = [Shot(-0.3, 0.09, -0.35, 0), Shot(0.6, -0.09, -0.9, 0), Shot(0.4, 0, -0.7, 0.53)]
    for rollout in rollouts(policy, shots, noise_mm=2):
        assert rollout.outcome.saved
        until_contact = rollout.mallet[: rollout.rewards.nonzero()[0][0]]
        assert np.linalg.norm(np.diff(until_contact, axis=0), axis=1).max() < 1.2 * CALM_SPEED / 50


def test_a_puck_along_the_back_rim_is_kept_out():
    shots = [Shot(-0.935, 0.45, -0.02, -0.4), Shot(-0.93, -0.45, -0.04, 0.6)]
    assert {r.outcome.value for r in rollouts("centre", shots, flicker=1)} == {"conceded"}
    assert all(rollout.outcome.saved for rollout in rollouts("centre", shots))


def test_a_shot_lasts_for_as_long_as_it_is_coming():
    session = Session(load_defender("kalman", CHALLENGE), CHALLENGE, ShotSettings())
    for puck in line((0.9, 0.09), (-0.45, 0), 190):
        target = session.step(puck, AT_HOME)
    assert (session.in_shot, session.shots) == (True, 1)
    assert target[1] > 0.05


@pytest.mark.parametrize("mallet", [(-0.55, 0.0), (-0.6, 0.3), (-0.9, 0.4), (-0.75, -0.3)])
@pytest.mark.parametrize("hidden_from", [5, 1000])
def test_the_way_home_goes_round_a_puck_wherever_it_lies(mallet, hidden_from):
    for x in np.linspace(-0.94, -0.5, 12).tolist():
        for y in np.linspace(-0.3, 0.3, 13).tolist():
            guard, path = Guard(800, CHALLENGE), [mallet]
            guard.see((x, y))
            for tick in range(
                120 if math.dist(mallet, (x, y)) > CHALLENGE.table.reach + 0.01 else 0
            ):
                guard.see((x, y) if tick < hidden_from else None)
                way = np.subtract(guard.target(path[-1]), path[-1])
                path.append(tuple(path[-1] + way * min(1, 0.02 / (np.hypot(*way) + 1e-9))))
            if len(path) > 1:
                assert (
                    min(math.dist(point, (x, y)) for point in path) > CHALLENGE.table.reach + 0.005
                ), (x, y)
                assert math.dist(path[-1], HOME_XY) < 1e-6 or x < -0.74, (x, y)


def test_a_puck_that_is_pushed_in_on_the_way_home_is_a_goal():
    world, adapter = World(1, CHALLENGE), Adapter(ARM, ArmSettings(), CHALLENGE.motion)
    match = ServedMatch(IdealDrive(world), [Shot(-0.77, 0, 0, 0)])
    while not match.playing:
        match.referee(True)
    command = Command.at_rest(ARM.reach(np.array([-0.6, 0, 0.0645]), ARM.home))
    world.place_arm(command.position)
    while match.playing:
        # The puck has long been at rest when the mallet, still busy, turns for home.
        busy = np.array([-0.6, 0.03 * math.sin(match.step / 5)])
        if match.step < 95:
            command = adapter.track_open_loop(command, busy)
        else:
            command = adapter.go_home(command)
        world.command(command.position, command.velocity)
        match.advance(20)
        match.referee(True)
    assert match.score.outcomes == ["conceded"]


def strokes(centre, reach, hertz):
    angles = 2 * np.pi * hertz * 0.02 * np.arange(200)
    return [(centre + reach * math.sin(a), 0.2 + 0.05 * math.sin(a / 3)) for a in angles]


def carried(start, end, seconds):
    """As a hand moves: with the least jerk."""
    t = np.linspace(0, 1, round(50 * seconds))[:, None]
    return list(map(tuple, start + np.subtract(end, start) * (10 * t**3 - 15 * t**4 + 6 * t**5)))


@pytest.mark.parametrize(
    "pucks",
    [
        strokes(0.5, 0.1, 2),
        strokes(0.6, 0.2, 1.2),
        strokes(0.2, 0.06, 2.5),
        strokes(-0.4, 0.08, 1.5),
        carried((0.8, 0.3), (0.1, -0.2), 1.2),
        carried((0.5, 0.0), (-0.5, 0.2), 2),
        carried((-0.7, 0.3), (0.6, 0.0), 1.5),
    ],
)
def test_dribbling_and_carrying_start_no_shot(pucks):
    session = Session(load_defender("k0_robust", CHALLENGE), CHALLENGE, ShotSettings())
    noisy = np.random.default_rng(0).normal(pucks, 0.001)
    targets = {session.step(tuple(puck), AT_HOME) for puck in noisy.tolist()}
    assert session.shots == 0
    assert targets == {HOME_XY} or noisy[:, 0].min() < 0


def test_a_resting_puck_moves_nothing():
    pucks = np.random.default_rng(0).normal((-0.7, 0.15), 0.005, (300, 2))
    assert np.ptp(Follower().play(pucks), axis=0).max() == 0


@pytest.mark.parametrize(("seen", "steers_from"), [(2, 2), (1, 17), (0, 17)])
def test_a_blackout_before_the_third_sample_does_not_hide_a_shot(seen, steers_from):
    session, steering = (
        Session(load_defender("k0_robust", CHALLENGE), CHALLENGE, ShotSettings()),
        [],
    )
    for tick, puck in enumerate(line((0.7, 0.1), (-3, 0), 25)):
        session.step(None if seen <= tick < 16 else puck, AT_HOME)
        steering.append(session.steering)
    assert steering == [False] * steers_from + [True] * (25 - steers_from)


def test_a_reset_in_flight_starts_as_a_fresh_policy_would_and_swaps_the_model():
    session, fresh = (
        Session(load_defender(m, CHALLENGE), CHALLENGE, ShotSettings()) for m in ("k0", "k0_robust")
    )
    shot = line((0.7, 0.1), (-2, -0.1), 30)
    for puck in shot[:10]:
        session.step(puck, AT_HOME)
    session.pending = load_defender("k0_robust", CHALLENGE)
    session.reset()
    after = [session.step(puck, AT_HOME) for puck in shot[10:]]
    assert after == [fresh.step(puck, AT_HOME) for puck in shot[10:]]
    assert (session.shots, after[-1] != HOME_XY) == (2, True)


def test_the_protocol_follows_the_shots_unless_it_is_given(cli, refused, tmp_path):
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.0,0.09,-0.35,0\n")

    def play(*words):
        result = json.loads(cli("evaluate", "--shots", shots, "--drag", 0, "--json", *words)[1])
        return result["protocol"], *result["outcomes"]

    assert play("--policy", "centre") == ("robot", "returned")
    assert play("--policy", "centre", "--protocol", "paper") == ("paper", "timeout")
    assert play("--policy", "privileged")[0] == "paper"
    assert "--protocol paper" in refused(
        "evaluate", "--policy", "privileged", "--protocol", "robot"
    )
    assert "--protocol robot" in refused("evaluate", "--min-shot-speed", 1)


def test_evaluate_plays_what_the_robot_would_but_for_the_papers_splits(cli):
    def play(*words):
        result = json.loads(cli("evaluate", "--json", "--count", 4, *words)[1])
        driver = result["setup"]["driver"]
        return result["policy"], driver["kind"], driver["lag_ms"], result["saves"]

    assert play("--shots", "wild_validation") == ("k0_keeper", "lbr", 40, 4)
    assert play("--shots", "wild_validation", "--setup", "gantry")[1:3] == ("ros2_control", 0)
    assert play("--shots", "validation", "--policy", "k0") == ("k0", "ideal", 0, 4)


@pytest.mark.parametrize("protocol", ["robot", "paper"])
def test_saves_are_of_the_shots_on_goal_with_misses_apart(cli, tmp_path, protocol):
    # One goes in and one is blocked. One hits the end rim, and one would have, but is blocked.
    rows = "0.6,0.092,-3,0", "0.6,0,-3,0", "0.6,0.4,-3,0", "-0.6,-0.45,-1,1.7"
    (shots := tmp_path / "shots.csv").write_text("\n".join(["x,y,vx,vy", *rows]))
    words = "evaluate", "--shots", shots, "--policy", "inactive", "--protocol", protocol
    result = json.loads(cli(*words, "--json")[1])
    assert [result[key] for key in ("shots", "on_goal", "misses")] == [4, 2, 2]
    assert (result["saves"] + result["conceded"], result["save_rate"]) == (2, result["saves"] / 2)
    assert re.search(r"Saved \d of 2 shots on goal.*2 missed the goal", cli(*words)[1])
