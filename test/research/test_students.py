import shutil

import numpy as np
import pytest
import torch

from airhockey_policy import AirHockeyError, Policy
from airhockey_policy.policy.catalogue import load_defender, model_path
from airhockey_policy.policy.onnx_model import OnnxModel
from airhockey_policy.research import imitation
from airhockey_policy.research.families import FAMILIES
from airhockey_policy.research.recipes import Schedule, StudentRecipe
from airhockey_policy.research.relabelling import train_student
from airhockey_policy.research.students import Student, unroll_by_steps
from airhockey_policy.simulation.episodes import play
from airhockey_policy.world import CHALLENGE

# The paper's table: parameters, those of the recurrent core, and multiply-adds.
COUNTS = {
    "feedforward": (5602, 0, 5440),
    "stack10": (7330, 0, 7168),
    "k0": (12002, 2304, 11776),
    "k1": (12165, 2467, 11938),
    "k2": (12328, 2630, 12100),
    "k4": (12654, 2956, 12424),
    "gru64": (28898, 19200, 28352),
}


@pytest.fixture(scope="module")
def data():
    teacher = load_defender("privileged", CHALLENGE)
    return imitation.collect(teacher, teacher, imitation.training_episodes(0, 40, CHALLENGE))


@pytest.mark.parametrize("family", FAMILIES)
def test_counts_are_the_papers(family):
    assert tuple(Student(family).costs().values()) == COUNTS[family]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_exported_steps_equal_the_batched_training_pass(data, family):
    student = imitation.new_student(family, 1, data, Schedule(1))
    model, episodes = OnnxModel.from_bytes(imitation.export_student(student)), np.arange(5)
    longest = episodes[data.lengths[episodes].argmax()]
    episode, batch = data.episode(longest), data.batch(episodes)
    memory, actions = model.initial_memory(1), []
    for observation, previous in zip(
        episode["observation"], episode["previous_action"], strict=True
    ):
        action, memory = model.act(observation[None], memory | {"previous_action": previous[None]})
        actions.append(action[0])
    first_rows = np.cumsum([0, *batch.sizes[:-1]])
    assert np.allclose(student.unroll(batch).detach()[first_rows], actions, atol=2e-5)


@torch.no_grad()
def test_the_cores_follow_the_papers_equations():
    x, z = torch.randn(3, 34), torch.randn(3, 64)
    gru, cell = Student("gru64").core, torch.nn.GRUCell(34, 64)
    gru.input.weight, gru.input.bias = cell.weight_ih, cell.bias_ih
    gru.recurrent.weight, gru.recurrent.bias = cell.weight_hh, cell.bias_hh
    assert torch.allclose(gru(x, z), cell(x, z), atol=1e-6)
    k2 = Student("k2").core
    expected = k2.alpha.tanh() * z + k2.linear(x) + (z @ k2.V.T + k2.branch(x)).tanh() @ k2.U.T
    assert torch.allclose(k2(x, z), expected, atol=1e-5)
    assert k2.alpha[[0, -1]].tolist() == pytest.approx([0.70341, 2.64916], abs=1e-4)


def test_ranks_start_equal_in_what_they_share():
    k0, k4 = Student("k0", 5).state_dict(), Student("k4", 5).state_dict()
    assert all(torch.equal(value, k4[name]) for name, value in k0.items())
    assert not torch.equal(k0["head1.weight"], Student("k0", 6).head1.weight)


def test_fitting_lowers_the_held_back_loss(data):
    student, held_back = (
        imitation.new_student("k0", 0, data, Schedule(1)),
        imitation.fold(data, [9]),
    )
    before = imitation.offline_loss(student, data, held_back)
    imitation.fit(student, data, Schedule(120, batch=8), 0)
    assert imitation.offline_loss(student, data, held_back) < before / 10


def test_a_shadow_is_told_the_players_previous_action():
    teacher, episodes = load_defender("k0", CHALLENGE), imitation.training_episodes(0, 2, CHALLENGE)
    own = list(play(teacher, episodes))
    assert np.allclose(imitation.shadow(teacher, own)[1], own[1].actions, atol=1e-5)
    other = list(play(load_defender("centre", CHALLENGE), episodes))
    unaided = teacher.play(other[0].observations[:-1])
    assert np.abs(imitation.shadow(teacher, other)[0] - unaided).max() > 0.01


def test_training_resumes_exactly_and_guards_its_checkpoint(tmp_path):
    recipe, output = StudentRecipe(episodes=10, rounds=1, updates=4), tmp_path / "student.onnx"
    checkpoint = tmp_path / "student.checkpoint.npz"

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_student(recipe, output, interrupt, CHALLENGE)
    with pytest.raises(AirHockeyError, match="updates = 4, but this run has 5"):
        train_student(StudentRecipe(episodes=10, rounds=1, updates=5), output, print, CHALLENGE)
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(damaged := whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    with pytest.raises(AirHockeyError, match="damaged"):
        train_student(recipe, output, print, CHALLENGE)
    assert checkpoint.read_bytes() == damaged
    checkpoint.write_bytes(whole)
    train_student(recipe, output, print, CHALLENGE)
    train_student(recipe, tmp_path / "unbroken.onnx", print, CHALLENGE)
    assert output.read_bytes() == (tmp_path / "unbroken.onnx").read_bytes()
    assert Policy.load(output).contract.parameters == 12_002


@pytest.mark.parametrize("family", ["k1", "k4", "gru64"])
def test_the_written_out_gradients_are_autograds(family):
    core, sizes = Student(family).core.double(), [4] * 3 + [3] * 63 + [1] * 4
    inputs = torch.randn(sum(sizes), 34, dtype=torch.double, requires_grad=True)
    weights, results = torch.randn(sum(sizes), 64, dtype=torch.double), []
    for bias in (value for name, value in core.named_parameters() if name.endswith("bias")):
        torch.nn.init.normal_(bias, std=0.1)
    for unroll in (type(core).unroll, unroll_by_steps):
        states = unroll(core, inputs, sizes)
        results.append(
            (states, *torch.autograd.grad(states, [inputs, *core.parameters()], weights))
        )
    assert all(torch.allclose(ours, autograds) for ours, autograds in zip(*results, strict=True))


def test_a_student_is_not_resumed_after_its_teachers_file_has_changed(tmp_path):
    shutil.copy(model_path("k0"), teacher := tmp_path / "teacher.onnx")
    recipe = StudentRecipe(teacher=str(teacher), episodes=10, rounds=0, updates=1)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_student(recipe, tmp_path / "student.onnx", interrupt, CHALLENGE)
    shutil.copy(model_path("k1"), teacher)
    with pytest.raises(AirHockeyError, match=r"teacher\.onnx has changed since"):
        train_student(recipe, tmp_path / "student.onnx", print, CHALLENGE)
