import json
import re

import numpy as np
import onnx
import pytest
from onnx import helper
from scipy import signal

from airhockey_policy import AirHockeyError, Policy
from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.policy.catalogue import shipped_models
from airhockey_policy.policy.contract import Contract
from airhockey_policy.policy.observation import Observer
from airhockey_policy.policy.session import Session
from airhockey_policy.policy.steering import Steering
from airhockey_policy.tracking.shot_detector import ShotSettings
from airhockey_policy.world import CHALLENGE
from support.models import BAD_MODELS, graph, with_contract
from support.setups import ARM, HOME_XY

AT_HOME = JointReading(ARM.home, np.zeros(7))


def alias_shot(side):
    seen = [(0.53 - 0.044 * step, side * (0.003 * step - 0.015)) for step in range(5)]
    return seen + [None] * 10


def observations(samples):
    observer, tip = Observer(Contract()), ARM.pose(ARM.home).tip[:2]
    return [observer.observe(*AT_HOME, tip, np.array(s or (np.nan,) * 2)) for s in samples]


def test_memory_survives_a_blackout_and_reset_clears_it():
    policy, actions = Policy.load("k0"), []
    for side in (1, -1, 1):
        policy.reset()
        actions.append([policy.step(values) for values in observations(alias_shot(side))][-1])
    assert actions[0][1] - actions[1][1] > 0.1
    assert np.array_equal(actions[0], actions[2])
    assert (actions[0].dtype, actions[0].shape) == (np.float32, (2,))


@pytest.mark.parametrize("bad", [np.zeros(18), [np.nan] * 19, "text", np.zeros((2, 19))])
def test_a_bad_observation_is_refused_and_leaves_the_memory_alone(bad):
    policy = Policy.load("k0")
    with pytest.raises(AirHockeyError, match="observation"):
        policy.step(bad)
    assert np.array_equal(policy.step(np.zeros(19)), Policy.load("k0").step(np.zeros(19)))


def test_the_runtime_uses_one_thread_and_does_not_spin():
    options = Policy.load("k0").defender.session.get_session_options()
    assert (options.intra_op_num_threads, options.inter_op_num_threads) == (1, 1)
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_are_small_old_format_and_run_in_the_session(name):
    path = shipped_models()[name]
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, model.opset_import[0].version) == (7, 13)
    assert path.stat().st_size < 5_000_000
    session = Session(Policy.load(name).defender, CHALLENGE, ShotSettings())
    targets = [session.step(sample, AT_HOME) for sample in alias_shot(1)]
    assert np.isfinite(targets).all()
    assert targets[-1] != HOME_XY


def test_the_action_filter_is_the_papers_butterworth_after_the_lock():
    actions = np.random.default_rng(0).uniform(-1, 1, (40, 1, 2))
    steering, home = Steering(Contract()), np.array([HOME_XY])
    found = [steering.target(a, home, np.array([step]))[0, 1] for step, a in enumerate(actions)]
    applied = np.r_[np.zeros(5), actions[5:, 0, 1]]
    assert found == pytest.approx(
        0.46585 * signal.lfilter(*signal.butter(4, 1.25, fs=50), applied), abs=1e-7
    )


def test_the_session_replays_the_samples_from_before_the_detection():
    policy, steering, samples = Policy.load("k0"), Steering(Contract()), alias_shot(1)
    tip = ARM.pose(ARM.home[None]).tip[:, :2]
    expected = [
        steering.target(policy.step(values)[None], tip, np.array([step]))[0]
        for step, values in enumerate(observations(samples))
    ]
    session = Session(policy.defender, CHALLENGE, ShotSettings())
    for _ in range(2):
        found = [session.step(sample, AT_HOME) for sample in samples + [None] * 50]
        assert np.allclose(found[2:15], expected[2:])
        assert found[:2] + found[-2:] == [HOME_XY] * 4


@pytest.mark.parametrize("kind", BAD_MODELS)
def test_a_bad_model_is_refused_with_its_cause(tmp_path, refused, kind):
    make, cause = BAD_MODELS[kind]
    make(path := tmp_path / "model.onnx")
    assert cause in refused("inspect", path)


@pytest.mark.parametrize("field", sorted(set(Contract().to_dict()) - {"name", "provenance"}))
@pytest.mark.parametrize("value", [None, "x", [[1]], -1, {"a": 1}])
def test_every_contract_field_is_checked(tmp_path, field, value):
    with pytest.raises(AirHockeyError, match=re.escape(field.split("_")[0])):
        Policy.load(with_contract(tmp_path / "model.onnx", **{field: value}))


def test_a_users_lstm_can_be_wrapped(tmp_path, cli):
    rng = np.random.default_rng(0)
    shapes = {"W": (1, 8, 19), "R": (1, 8, 2)}
    weights = {name: rng.normal(0, 0.5, shape).astype("f4") for name, shape in shapes.items()}
    nodes = [
        helper.make_node("Unsqueeze", [n, "zero"], [f"{n}3"]) for n in ("observation", "h", "c")
    ]
    inputs = ["observation3", "W", "R", "", "", "h3", "c3"]
    nodes.append(helper.make_node("LSTM", inputs, ["", "h4", "c4"], hidden_size=2))
    outputs = {"action": "h4", "next_h": "h4", "next_c": "c4"}
    nodes += [helper.make_node("Squeeze", [source, "zero"], [n]) for n, source in outputs.items()]
    sizes = {"observation": 19, "h": 2, "c": 2}
    model = graph(nodes, sizes, dict.fromkeys(outputs, 2), weights | {"zero": np.array([0])})
    onnx.save(model, source := tmp_path / "lstm.onnx")
    (fields := tmp_path / "fields.json").write_text('{"locked_steps": 0, "arm": {"gain": 20}}')
    words = ("wrap", source, "--output", tmp_path / "mine.onnx", "--state", "h:next_h")
    assert cli(*words, "--state", "c:next_c", "--contract", fields)[0] == 0
    contract = json.loads(cli("inspect", tmp_path / "mine.onnx", "--json")[1])
    assert (contract["parameters"], contract["locked_steps"], contract["arm"]["gain"]) == (
        168,
        0,
        20,
    )
    policy = Policy.load(tmp_path / "mine.onnx")
    assert not np.allclose(policy.step(np.ones(19)), policy.step(np.ones(19)))


@pytest.mark.parametrize("name", shipped_models())
def test_bound_buffers_give_the_actions_of_a_plain_session(name):
    policy = Policy.load(name)
    observations = np.random.default_rng(0).uniform(
        -1, 1, (7, len(policy.contract.observation_layout))
    )
    for _ in range(2):
        actions = [policy.step(observation) for observation in observations]
        assert np.array_equal(actions, policy.defender.play(observations))
        policy.reset()
