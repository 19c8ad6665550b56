"""Policies as other people's libraries export them, and the environment that they train in."""

import json
import runpy
import sys

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import FrameStackObservation
from torch import nn

from airhockey_policy import Policy
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.translation import Translator
from airhockey_policy.simulation.environment import ENVIRONMENT_ID
from airhockey_policy.world import CHALLENGE
from support.paths import ROOT, beside_the_checkout

pytestmark = pytest.mark.filterwarnings("ignore")
OBSERVATIONS = np.random.default_rng(0).uniform(-1, 1, (4, 19)).astype(np.float32)


class Network(nn.Module):
    def __init__(self, step, width=19):
        super().__init__()
        torch.manual_seed(0)
        self.step, self.linear = step, nn.Linear(width, 2)
        self.lstm, self.critic, self.gru = nn.LSTM(19, 8), nn.LSTM(19, 8), nn.GRU(19, 8, 2)
        self.head = nn.Linear(8, 2)

    def forward(self, *inputs):
        return self.step(self, *inputs)


def lstm(net, obs, h, c):
    out, (h, c) = net.lstm(obs[None], (h, c))
    return net.head(out[0]), h, c


def gru(net, obs, h):
    out, h = net.gru(obs[None], h)
    return net.head(out[0]), h


def rl_games(net, obs, h, c):
    mean, h, c = lstm(net, obs, h, c)
    return mean, 0 * mean - 1, mean.sum(-1, keepdim=True), h, c


def recurrent_ppo(net, obs, h, c, critic_h, critic_c, starts):
    kept = 1 - starts.float()
    value, (critic_h, critic_c) = net.critic(obs[None], (kept * critic_h, kept * critic_c))
    return *lstm(net, obs, kept * h, kept * c), value.sum(-1), critic_h, critic_c


STATE = torch.zeros(1, 1, 8)
PPO_STATES = ["pi_h", "pi_c", "vf_h", "vf_c"]
PPO_OUTPUTS = ["y", "new_pi_h", "new_pi_c", "value", "new_vf_h", "new_vf_c"]
# The step, its further inputs, and the names of inputs and outputs.
EXPORTS = {
    "plain": (lambda net, obs: (net.linear(obs),), (), None, None),
    "gru": (gru, (torch.zeros(2, 1, 8),), None, None),
    "rsl_rl": (lstm, (STATE, STATE + 0), ["obs", "h_in", "c_in"], ["actions", "h_out", "c_out"]),
    "rl_games": (
        rl_games,
        (STATE, STATE + 0),
        ["obs", "out_state", "hidden_state"],
        ["mu", "log_std", "value", "out_state", "hidden_state"],
    ),
    "recurrent_ppo": (
        recurrent_ppo,
        (*(STATE + 0 for _ in PPO_STATES), torch.zeros(1, dtype=torch.bool)),
        ["x", *PPO_STATES, "episode_starts"],
        PPO_OUTPUTS,
    ),
}


def exported(folder, step, more=(), inputs=None, outputs=None, width=19):
    net, path = Network(step, width), folder / "raw.onnx"
    example = torch.zeros(1, width), *more
    torch.onnx.export(net, example, path, input_names=inputs, output_names=outputs, dynamo=False)
    return net, path


@pytest.fixture
def wrapped(cli, tmp_path):
    def run(path, *words):
        code, _, error = cli("wrap", path, "--output", tmp_path / "mine.onnx", *words)
        assert (code, error) == (0, "")
        return Policy.load(tmp_path / "mine.onnx")

    return run


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_flag_and_acts_as_torch_does_alone_and_in_a_batch(
    wrapped, tmp_path, name
):
    net, path = exported(tmp_path, *EXPORTS[name])
    onnx.save(onnx.load(path), path, save_as_external_data=True, size_threshold=100)
    policy, carried = wrapped(path), list(EXPORTS[name][1])
    memory = policy.defender.initial_memory(2)
    for observation in OBSERVATIONS:
        action, *rest = net(torch.tensor(observation[None]), *carried)
        states = [tensor for tensor in rest if tensor.dim() == 3]
        carried[: len(states)] = states
        both, memory = policy.defender.act(np.stack([-observation, observation]), memory)
        for ours in (policy.step(observation), both[1]):
            assert ours == pytest.approx(action[0].tolist(), abs=1e-5)


def in_parts(folder, names, sizes):
    """A graph that joins its inputs in its own order, as a policy over a dictionary does."""
    net = Network(lambda net, *parts: net.linear(torch.cat(parts, 1)), sum(sizes))
    example = tuple(torch.zeros(1, size) for size in sizes)
    torch.onnx.export(net, example, folder / "raw.onnx", input_names=names, dynamo=False)
    return net.linear, folder / "raw.onnx"


def test_stable_baselines_multi_input_policy_wraps(wrapped):
    policy = wrapped(beside_the_checkout("cases/models/dict_observation.onnx"))
    assert policy.step(np.linspace(-0.9, 0.9, 19)) == pytest.approx((0.2470, 0.2481), abs=1e-3)


@pytest.mark.parametrize("history", [1, 2])
def test_several_inputs_get_the_features_that_they_are_named_for(wrapped, tmp_path, history):
    linear, path = in_parts(
        tmp_path, ["mallet", "puck", "robot"], [n * history for n in (2, 3, 14)]
    )
    policy = wrapped(path, "--history", history)
    action = [policy.step(frame).tolist() for frame in OBSERVATIONS][-1]
    robot, mallet, puck = (part.ravel() for part in np.hsplit(OBSERVATIONS[-history:], [14, 16]))
    expected = linear(torch.tensor(np.r_[mallet, puck, robot]))
    assert action == pytest.approx(expected.tolist(), abs=1e-5)


def test_the_order_of_inputs_whose_names_say_nothing_is_asked_for(wrapped, refused, tmp_path):
    linear, path = in_parts(tmp_path, ["a", "b"], [5, 14])
    words = "wrap", path, "--output", tmp_path / "mine.onnx"
    assert "in the order of its features, as in --observation a,b" in refused(*words)
    assert "names 'c' twice, or it is no input" in refused(*words, "--observation", "a,c")
    expected = linear(torch.tensor(np.roll(OBSERVATIONS[0], 5))).tolist()
    action = wrapped(path, "--observation", "b,a").step(OBSERVATIONS[0])
    assert action == pytest.approx(expected, abs=1e-5)


def test_doubt_lists_the_tensors_and_the_flag_that_settles_it(wrapped, refused, tmp_path):
    _, path = exported(tmp_path, rl_games, (STATE, STATE + 0), ["x", "p::1", "q"], list("abcde"))
    words = "wrap", path, "--output", tmp_path / "mine.onnx"
    assert "choose with --action. It has the inputs x [1, 19], p::1 [1, 1, 8]" in refused(*words)
    assert "give --state INPUT:OUTPUT" in refused(*words, "--action", "a")
    assert len(wrapped(path, "--action", "a", "--state", "p::1:d").contract.states) == 2


@pytest.mark.parametrize(
    ("step", "more", "width", "cause"),
    [
        (lambda net, obs: net.linear(obs) + torch.randn(1, 2), (), 19, "samples its action"),
        (lambda net, obs: lstm(net, obs, STATE, STATE)[0], (), 19, "LSTM's state is not exposed"),
        (lambda net, obs, h: lstm(net, obs, h, STATE)[:2], (STATE + 0,), 19, "is not exposed"),
        (lambda net, obs, h: gru(net, obs, h)[0], (torch.zeros(2, 1, 8),), 19, "next state as an"),
        (lambda net, obs: net.linear(obs), (), 76, "give --history 4, or its observation_layout"),
        (lambda net, obs: obs[:, :3], (), 19, "no output of 2 values"),
        (lambda net, obs: net.linear(obs) / 0, (), 19, "NaN or infinity"),
    ],
)
def test_what_cannot_play_is_refused_with_the_cause(refused, tmp_path, step, more, width, cause):
    _, path = exported(tmp_path, step, more, width=width)
    assert cause in refused("wrap", path, "--output", tmp_path / "mine.onnx")
    assert not (tmp_path / "mine.onnx").exists()


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        ("sb3_ppo", [(-0.0692, -0.1872)]),
        ("rsl_rl_mlp", [(0.1410, -0.0042)]),
        ("batch_one_inside", [(0.1410, -0.0042)]),
        ("rsl_rl_lstm", [(0.0789, 0.0494), (0.0684, 0.0459), (0.0631, 0.0444)]),
    ],
)
def test_files_that_were_exported_elsewhere_wrap_and_evaluate(
    wrapped, cli, tmp_path, name, actions
):
    policy = wrapped(beside_the_checkout(f"cases/models/{name}.onnx"))
    found = np.array([policy.step([0.25] * 19) for _ in actions])
    assert found == pytest.approx(np.array(actions), abs=1e-3)
    (shots := tmp_path / "shots.csv").write_text("x,y,vx,vy\n0.5,0,-3,0\n0.5,0.1,-3,0")
    words = "--policy", tmp_path / "mine.onnx", "--shots", shots, "--protocol", "paper"
    assert json.loads(cli("evaluate", *words, "--json")[1])["shots"] == 2


@pytest.mark.parametrize(("padding", "ours"), [("zero", "zeros"), ("reset", "repeat")])
def test_a_policy_of_the_environment_with_a_history_plays_the_same(
    wrapped, tmp_path, padding, ours
):
    env = gymnasium.make(ENVIRONMENT_ID, contract="k0_keeper", setup="ur5e", drive="lagging")
    (contract := tmp_path / "contract.json").write_text(env.unwrapped.contract.to_json())
    net, path = exported(tmp_path, lambda net, obs: net.linear(obs), width=27)
    policy = wrapped(path, "--contract", contract, "--history", 3, "--history-padding", ours)
    assert policy.contract.bare() == load_defender("k0_keeper", CHALLENGE).contract.bare()
    env = FrameStackObservation(env, 3, padding_type=padding)
    frames = env.reset(seed=0)[0]
    for _ in range(12):
        action = net(torch.tensor(frames.reshape(1, -1)))[0].tolist()
        assert policy.step(frames[-1]) == pytest.approx(action, abs=1e-5)
        frames = env.step(action)[0]


def test_a_policy_gets_its_own_order_and_units_and_where_the_puck_was(wrapped, tmp_path):
    fields = {"observation_layout": ["puck_vx", "puck_y"], "hidden_puck": [0, 9]}
    fields |= {"observation_low": [-1, -0.001], "observation_high": [1, 0.001]}
    (contract := tmp_path / "contract.json").write_text(json.dumps(fields))
    _, path = exported(tmp_path, lambda net, obs: 1 * obs, width=2)
    policy = wrapped(path, "--contract", contract, "--clip", "false", "--while-hidden", "last_seen")
    translator, arm = Translator(policy.contract, CHALLENGE.kinematics), CHALLENGE.kinematics
    told = []
    for step, puck in enumerate([(np.nan,) * 2, (0.5, 0.3), (0.44, 0.31), (np.nan,) * 2]):
        inputs = (np.array([v]) for v in (arm.home, 0 * arm.home, arm.table.home, puck, step))
        told.append(policy.step(translator.observe(*inputs)[0]))
    assert np.array(told) == pytest.approx(
        np.array([(0, 9), (0, 300), (-3, 310), (0, 310)]), abs=0.01
    )


def test_the_environment_takes_a_models_contract_by_name_renders_and_passes_the_checker():
    env = gymnasium.make(ENVIRONMENT_ID, contract="k0_robust", render_mode="rgb_array")
    check_env(env.unwrapped)
    policy, outcomes = Policy.load("k0_robust"), []
    for seed in range(10):
        (observation, info), _ = env.reset(seed=seed), policy.reset()
        assert (env.render() == (210, 40, 40)).all(-1).sum() == pytest.approx(197, abs=15)
        while not info["outcome"]:
            observation, *_, info = env.step(policy.step(observation))
        outcomes.append(info["outcome"])
    assert set(outcomes) <= {"returned", "arrested"}


def test_the_example_trains_a_model_that_the_robot_takes(tmp_path, monkeypatch):
    from airhockey_policy import Controller

    output, script = tmp_path / "mine.onnx", ROOT / "config/examples/train_ppo.py"
    monkeypatch.setattr(
        sys, "argv", ["", "--steps", "1", "--shots", "train", "--output", str(output)]
    )
    assert runpy.run_path(str(script))["main"]() == 0
    controller = Controller(output)
    controller.reset(controller.home)
    for step in range(30):
        controller.step((0.6 - 0.04 * step, 0.1), controller.home, [0] * 7)
        if controller.target != CHALLENGE.table.home:
            break
    assert controller.target != CHALLENGE.table.home
