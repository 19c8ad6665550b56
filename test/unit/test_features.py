"""Contracts of format 2, and what a model is told of a world that is not its own."""

import json

import gymnasium
import numpy as np
import onnx
import pytest
from onnx import helper

from airhockey_policy import AirHockeyError, Policy
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.contract import Contract, contract_for
from airhockey_policy.policy.translation import Translator
from airhockey_policy.simulation.environment import ENVIRONMENT_ID
from airhockey_policy.world import CHALLENGE
from support.models import graph
from support.paths import ROOT
from support.setups import NARROW, ROBOTS

LAYOUT = ["visible", "puck_vy", "puck_y", "mallet_vy"]


def follower(folder):
    """It stays back, and goes to where the puck will be in a moment."""
    nodes = [helper.make_node("MatMul", ["observation", "weights"], ["action"])]
    weights = np.array([[-0.85, 0], [0, 1.5], [0, 1], [0, 0]], "f4")
    onnx.save(graph(nodes, {"observation": 4}, {"action": 2}, {"weights": weights}), folder / "a")
    fields = {"observation_layout": LAYOUT, "locked_steps": 0}
    fields |= {"filter_numerator": [1], "filter_denominator": [1]}
    (folder / "a.json").write_text(json.dumps(fields))
    return folder / "a", "--contract", folder / "a.json"


def observe(translator, arm, puck, step, joints=None, velocities=None):
    joints = arm.home if joints is None else joints
    velocities = 0 * joints if velocities is None else velocities
    inputs = joints, velocities, arm.tip(joints)[:2], puck, step
    return translator.observe(*(np.array([value]) for value in inputs))[0]


def test_a_contract_of_format_1_opens_whole():
    model = load_defender("k0", CHALLENGE)
    stored = model.session.get_modelmeta().custom_metadata_map["airhockey_policy.contract"]
    stored, written = json.loads(stored), json.loads(model.contract.to_json())
    assert (stored.pop("format_version"), written.pop("format_version")) == (1, 2)
    assert written == stored | {"setup": CHALLENGE.to_dict()}


def test_a_model_of_format_2_opens_whole():
    policy = Policy.load(ROOT / "test/data/model_format_2.onnx")
    assert list(policy.contract.observation_layout) == LAYOUT
    assert (policy.contract.setup, policy.contract.observation_high[0]) == (ROBOTS["gantry"], 5)
    assert policy.step([1, 0.1, 0.2, 0]) == pytest.approx((-0.85, 0.35))


def test_a_wrapped_model_without_joints_plays_on_another_robot(cli, tmp_path):
    model, shots = tmp_path / "mine.onnx", tmp_path / "shots.csv"
    assert cli("wrap", *follower(tmp_path), "--output", model, "--setup", "gantry")[0] == 0
    shots.write_text("x,y,vx,vy\n0.6,0.1,-1.6,0\n0.6,-0.3,-1.6,0.21")
    words = "evaluate", "--shots", shots, "--setup", "ur5e", "--json", "--policy"
    assert [json.loads(cli(*words, name)[1])["conceded"] for name in (model, "centre")] == [0, 2]


def test_the_pucks_velocity_is_from_its_last_two_sightings():
    arm = CHALLENGE.kinematics
    translator = Translator(contract_for(CHALLENGE, ["puck_vx", "visible"]), arm)
    path = [(0, 0.6), (1, 0.55), (1, 0.55), (2, np.nan), (3, 0.35), (0, 0.2)]
    seen = [observe(translator, arm, (x, 0 * x), step) for step, x in path]
    expected = [(0, 1), (-0.5, 1), (-0.5, 1), (0, 0), (-1, 1), (0, 1)]
    assert np.array(seen) == pytest.approx(np.array(expected), abs=1e-6)


def test_the_rims_of_another_table_are_the_models_own():
    arm, table = NARROW.kinematics, NARROW.table
    contract = contract_for(CHALLENGE, ["puck_x", "puck_y", "visible"], Contract(locked_steps=0))
    translator = Translator(contract, arm)
    seen = observe(translator, arm, (-table.rim_x, table.rim_y / 2), 0)
    assert seen == pytest.approx((-1, 0.5, 1))
    target = translator.target(np.array([[0, 1.0]]), np.zeros((1, 2)), np.array([0]))
    assert target[0, 1] / table.rim_y == pytest.approx(0.46585 / 0.48735)


@pytest.mark.parametrize("name", ["turned", "ur5e", "gantry"])
def test_a_released_model_sees_the_joints_of_its_own_arm(name):
    def seen(arm):
        translator, joints = Translator(Contract(), arm), arm.home
        for step in range(12):
            before, joints = joints, arm.reach(np.array([-0.86, 0.008 * step, 0.0645]), joints)
            last = observe(translator, arm, (0.1, 0.1), step, joints, (joints - before) / 0.02)
        return last

    own = seen(CHALLENGE.kinematics)
    assert np.abs(own[7:14]).max() > 0.2
    assert seen(ROBOTS[name].kinematics) == pytest.approx(own, abs=0.015)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"observation_layout": ["puck_z"]}, "unknown feature in observation_layout 'puck_z'"),
        ({"observation_layout": ["joint_3"]}, "choose from: joint_1, joint_2, joint_velocity_1"),
        ({"observation_layout": ["puck_x"] * 2}, "each feature once"),
        ({"observation_low": [0]}, "3 finite numbers"),
        ({"setup": {"table": {"length": 9}}}, "length is 9"),
        ({"setup": "lab.yaml"}, "the setup is 'lab.yaml'"),
    ],
)
def test_a_bad_contract_of_format_2_is_refused(fields, cause):
    contract = contract_for(ROBOTS["gantry"], LAYOUT)
    assert Contract.from_json(contract.to_json()) == contract
    with pytest.raises(AirHockeyError, match=cause):
        Contract.from_json(json.dumps(contract.to_dict() | fields))


def test_gymnasium_simulates_the_setup():
    def flown(setup, contract=None):
        env = gymnasium.make(ENVIRONMENT_ID, setup=setup, contract=contract)
        start = env.reset(seed=0)[1]["puck"]
        for _ in range(10):
            observation, *_, info = env.step(np.zeros(2, "f4"))
        return len(observation), info["puck"][2] / start[2]

    assert flown(None) == (19, pytest.approx(np.exp(-0.5 * 0.2), abs=0.002))
    assert flown("darmstadt") == (19, pytest.approx(np.exp(-0.112 * 0.2), abs=0.003))
    assert flown("ur5e", contract_for(ROBOTS["ur5e"]))[0] == 17
