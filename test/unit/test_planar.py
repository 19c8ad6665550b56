"""The planar simulator, against the code that it restates and against MuJoCo."""

import itertools
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from scipy.stats import binomtest

from airhockey_policy.arm.adapter import Adapter
from airhockey_policy.arm.limiter import Command
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.contract import Contract, contract_for
from airhockey_policy.policy.interception import FREE_CONTRACT, free_contract
from airhockey_policy.policy.translation import Translator
from airhockey_policy.rules.outcomes import judge
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.drivers import SimulatedDriver
from airhockey_policy.simulation.episodes import episodes_for, play
from airhockey_policy.simulation.planar.batch import PlanarTask
from airhockey_policy.simulation.planar.vector_env import ENVIRONMENT_ID
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tracking.faults import HARD_FAULTS, FaultInjector, FaultSettings
from airhockey_policy.world import CHALLENGE, load_setup
from support.setups import NARROW, ROBOTS, TABLE

# It crosses the far half to and fro for longer than an episode lasts.
ACROSS = Shot(0.6, 0.0, -0.05, 1.5)
WORLDS = {"iiwa14": CHALLENGE, "humble": CHALLENGE.behind("humble_lbr"), **ROBOTS}


def played(defender, episodes):
    """Return each episode's outcome, and its path as rows of the puck's and the mallet's x, y."""
    task = PlanarTask(len(episodes), defender.contract, episodes)
    memory, outcomes = defender.initial_memory(len(episodes)), [None] * len(episodes)
    paths = [np.hstack([task.states["puck"][:, :2], task.states["mallet"]])]
    while None in outcomes:
        actions, memory = defender.act(task.observations, memory)
        task.step(actions)
        outcomes = [old or new for old, new in zip(outcomes, task.outcomes, strict=True)]
        paths.append(np.hstack([task.states["puck"][:, :2], task.states["mallet"]]))
    return outcomes, np.stack(paths, axis=1)


@pytest.mark.parametrize("setup", WORLDS.values(), ids=WORLDS)
def test_each_command_is_the_adapters_and_the_arm_is_the_drivers(setup):
    setup = replace(setup, driver=replace(setup.driver, rate_hz=100))
    arm, size, n = setup.kinematics, 24, len(setup.robot.chain)
    contract = contract_for(setup, None, FREE_CONTRACT)
    task = PlanarTask(size, contract, episodes_for([ACROSS], setup, FaultSettings()))
    adapter = Adapter(arm, contract.arm, setup.motion)
    driver = SimulatedDriver(setup.driver, task.states["joints"][:, :n], setup.robot.chain)
    rng, (low, high), braked = np.random.default_rng(0), np.array(setup.table.workspace), 0

    def command():
        return Command(*(task.states[name][:, :n].copy() for name in Command._fields))

    for step in range(120):
        if step % 30 == 0:
            actions = rng.uniform(-2, 2, (size, 2))
        targets = low + (high - low) * (actions.clip(-1, 1) + 1) / 2
        expected = adapter.track_open_loop(before := command(), targets)
        braked += (expected.rate == adapter.limiter.brake(before).rate).all(1).sum()
        task.step(actions)
        assert np.array(command()) == pytest.approx(np.array(expected), abs=1e-6)
        driver.send(command().position, 0.02, 0.02 * step)
        driver.run_cycle(0.02 * step)
        driver.run_cycle(0.02 * step + 0.01)
        assert task.states["joints"][:, :n] == pytest.approx(driver.position, abs=1e-9)
        assert task.states["mallet"] == pytest.approx(
            arm.pose(driver.position).tip[:, :2], abs=1e-7
        )
    assert braked or setup is not CHALLENGE


@pytest.mark.parametrize(
    "faults",
    [
        FaultSettings(blackout_ms=130, blackout_onset_ms=70, blackout_gap_ms=50, bias_x_mm=4),
        FaultSettings(blackout_ms=400, latency_ms=47, bias_y_mm=-3),
        FaultSettings(latency_ms=55),
    ],
)
def test_faults_without_chance_and_observations_are_those_of_the_robots_path(faults):
    layout = ["puck_vy", "visible", "mallet_x", "puck_y", "puck_x", "puck_vx"]
    contract = replace(contract_for(CHALLENGE, layout, FREE_CONTRACT), hidden_puck=(0.5, -0.5))
    task = PlanarTask(1, contract, episodes_for([ACROSS], NARROW, faults))
    injector = FaultInjector(faults, np.random.default_rng(0), NARROW.table)
    translator, states = Translator(contract, NARROW.kinematics), task.states
    for step in range(100):
        seen = injector.apply(tuple(states["puck"][0, :2]), step) or (np.nan, np.nan)
        arm = states["joints"][:, :7], states["speeds"][:, :7], states["mallet"]
        expected = translator.observe(*arm, np.array([seen]), np.array([step]))
        assert task.observations == pytest.approx(expected, abs=1e-6)
        task.step([[0.3, 0.5]])


@pytest.mark.parametrize(
    "faults",
    [
        FaultSettings(flicker=0.3, noise_mm=5),
        FaultSettings(correlated_noise_mm=8, correlation_ms=100),
        FaultSettings(blackout_ms=200, blackout_spread_ms=400, jitter_ms=30),
        FaultSettings(false_detections=0.2),
    ],
)
def test_random_faults_have_the_statistics_of_the_trackers(faults):
    size, rng = 1000, np.random.default_rng(0)
    task = PlanarTask(size, FREE_CONTRACT, episodes_for([ACROSS], CHALLENGE, faults))
    injectors, ours, theirs = [FaultInjector(faults, rng, TABLE) for _ in range(size)], [], []
    for step in range(40):
        truth = task.states["puck"][:, :2]
        samples = (i.apply(p, step) for i, p in zip(injectors, truth.tolist(), strict=True))
        theirs.append([sample or (np.nan, np.nan) for sample in samples] - truth)
        ours.append(task.states["seen"] - truth)
        task.step(np.zeros((size, 2)))
    ours, theirs = np.array(ours), np.array(theirs)
    assert np.isnan(ours).mean((1, 2)) == pytest.approx(np.isnan(theirs).mean((1, 2)), abs=0.07)
    for errors in (np.array([ours, theirs]), np.diff([ours, theirs], axis=1)):
        sizes = np.nanmean(errors**2, axis=(1, 2)) ** 0.5
        assert sizes[0] == pytest.approx(sizes[1], rel=0.05)


def test_a_shot_ends_by_the_papers_rule():
    rng, size = np.random.default_rng(0), 400
    shots = [Shot(*rng.uniform((-0.6, -0.4, -2.5, -1), (0.6, 0.4, 0, 1))) for _ in range(size)]
    task, found = (
        PlanarTask(size, FREE_CONTRACT, episodes_for(shots, CHALLENGE, FaultSettings())),
        set(),
    )
    for _ in range(130):
        running = task.codes == 0
        rewards = task.step(rng.uniform(-1, 1, (size, 2)))
        rows = zip(task.states, task.outcomes, rewards, strict=True)
        for state, outcome, reward in itertools.compress(rows, running):
            assert outcome is judge(state["puck"].tolist(), state["touched"], state["step"], TABLE)
            assert round(reward - (outcome.reward if outcome else 0), 9) in (0, 0.2)
            found.add(outcome)
    assert len(found) >= 7


@pytest.mark.parametrize(
    ("policy", "setup"), [("k0_robust", "challenge"), ("kalman", "darmstadt"), ("kalman", "ur5e")]
)
def test_the_same_shots_take_close_paths_in_mujoco(policy, setup):
    setup = load_setup(setup)
    episodes = episodes_for(load_shots("wild_validation", setup, 30), setup, FaultSettings())
    defender = load_defender(policy, setup)
    _, paths = played(defender, episodes)
    errors = {"direct": [], "banked": []}
    for episode, path, true in zip(episodes, paths, play(defender, episodes), strict=True):
        until_contact = np.flatnonzero(true.rewards > 0)[0]
        error = np.abs(path[:until_contact] - np.c_[true.puck[:, :2], true.mallet][:until_contact])
        errors["direct" if episode.shot.group == "direct" else "banked"].append(error.max())
    assert max(errors["direct"]) < 0.01
    assert np.median(errors["banked"]) < 0.04


@pytest.mark.parametrize(
    ("policy", "faults"),
    [("k0_robust", HARD_FAULTS), ("k0_robust", FaultSettings(1000, 60, noise_mm=15))],
)
def test_the_save_rate_is_mujocos_within_its_interval(policy, faults):
    episodes = episodes_for(load_shots("wild_validation", CHALLENGE, 200), CHALLENGE, faults)
    defender = load_defender(policy, CHALLENGE)
    judged = binomtest(sum(r.outcome.saved for r in play(defender, episodes)), len(episodes))
    saved = [outcome.saved for outcome in played(defender, episodes * 10)[0]]
    low, high = judged.proportion_ci(method="wilson")
    assert low <= np.mean(saved) <= high


def test_the_vector_environment_restarts_tables_and_repeats_under_a_seed():
    shots = [Shot(0.5, 0.3, -3, -0.6), Shot(0.5, 0, -2, 0)]
    envs = gymnasium.make_vec(ENVIRONMENT_ID, 8, shots=shots, setup="gantry", noise_mm=3, lag_ms=20)
    assert envs.contract == free_contract(load_setup("gantry"))

    def run(seed):
        rows, ends = [envs.reset(seed=seed)[0]], []
        for _ in range(150):
            observations, _, terminated, truncated, info = envs.step(np.tile([-0.8, 0], (8, 1)))
            assert observations in envs.observation_space
            assert ((terminated | truncated) == (info["outcome"] != "")).all()
            rows.append(observations)
            ends += info["outcome"][terminated].tolist()
        return np.array(rows), ends

    first, ends = run(1)
    assert (len(ends) > envs.num_envs, "returned" in ends) == (True, True)
    assert (np.array_equal(first, run(1)[0]), np.array_equal(first, run(2)[0])) == (True, False)


def test_what_it_cannot_simulate_is_refused():
    episodes = episodes_for([ACROSS], CHALLENGE, FaultSettings())
    with pytest.raises(AirHockeyError, match="locked_steps or a filter"):
        PlanarTask(1, Contract(), episodes)
    with pytest.raises(AirHockeyError, match="joints only of its own"):
        PlanarTask(1, FREE_CONTRACT, episodes_for([ACROSS], NARROW, FaultSettings()))
    with pytest.raises(AirHockeyError, match="all on one setup"):
        PlanarTask(1, FREE_CONTRACT, [*episodes, replace(episodes[0], setup=NARROW)])
    with pytest.raises(AirHockeyError, match="NaN"):
        PlanarTask(1, FREE_CONTRACT, episodes).step([[0, np.nan]])
