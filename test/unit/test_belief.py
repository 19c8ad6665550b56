import json

import numpy as np
import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.policy.belief import CROSSING, CROSSING_BINS, BeliefDefender
from airhockey_policy.policy.observation import Observer
from airhockey_policy.research.conditions import HEADLINES
from airhockey_policy.simulation.episodes import score
from airhockey_policy.tracking.logit_filters import AdaptiveFilter, ExactFilter, bayes_step, belief
from airhockey_policy.world import CHALLENGE


def test_the_exact_filter_is_bayes_rule_with_actions_and_blackout():
    rng = np.random.default_rng(0)
    successors = np.array([rng.permutation(9) for _ in range(3)])
    emissions, posterior = rng.dirichlet(np.ones(4), 9).T, rng.dirichlet(np.ones(9))
    exact, logits = ExactFilter(successors), np.log(posterior)
    nonlinear = logits
    for step in range(80):
        action = rng.integers(3)
        likelihood = np.ones(9) if 20 <= step < 40 else emissions[rng.integers(4)]
        transition = np.eye(9)[:, successors[action]]
        posterior = likelihood * (transition @ posterior)
        posterior /= posterior.sum()
        logits = exact.step(logits, np.log(likelihood), action)
        nonlinear = bayes_step(nonlinear, transition, np.log(likelihood))
        assert belief(logits) == pytest.approx(posterior, abs=1e-12)
        assert belief(nonlinear) == pytest.approx(posterior, abs=1e-12)
    with pytest.raises(AirHockeyError, match="every state once"):
        ExactFilter([0, 0, 1])


def decoding_error(stay, rate, with_actions=False):
    """The paper's two states, which swap unless they `stay`, seen rightly nine times in ten."""
    rng, runs = np.random.default_rng(1), 2000
    evidence, adaptive = np.log([[0.9, 0.1], [0.1, 0.9]]), AdaptiveFilter([[1, 0], [0, 1]], rate)
    states, logits, errors = np.zeros(runs, bool), np.zeros((runs, 2)), []
    for _ in range(1000):
        actions = rng.integers(2 if with_actions else 1, size=runs)
        states = states ^ (actions == 0) ^ (rng.random(runs) < stay)
        seen = states ^ (rng.random(runs) < 0.1)
        logits = adaptive.step(logits, evidence[seen.astype(int)], actions)
        errors.append((logits.argmax(1) != states).mean())
    return np.mean(errors[-50:])


@pytest.mark.parametrize(
    ("rate", "errors"),
    [
        (lambda stay: 0.7 / np.log(1 / stay), (0.075, 0.018)),
        (np.sqrt, (0.085, 0.036)),
        (np.square, (0.443, 0.394)),
        (lambda stay: 0, (0.5, 0.5)),
        (lambda stay: 1, (0.099, 0.098)),
    ],
    ids=["valid log", "valid root", "invalid square", "invalid 0", "invalid 1"],
)
def test_the_adaptive_filters_error_falls_only_with_a_valid_rate(rate, errors):
    measured = [decoding_error(stay, rate(stay)) for stay in (1 / 30, 1 / 250)]
    assert measured == pytest.approx(errors, rel=0.15)
    assert (measured[1] < measured[0] / 2) == (errors[1] < 0.05)


def test_the_adaptive_filter_follows_actions():
    assert decoding_error(1 / 250, 0.7 / np.log(250), with_actions=True) < 0.025


def test_belief_foresees_a_bank_and_keeps_its_spread_through_a_blackout():
    defender = BeliefDefender(CHALLENGE)
    edges = CHALLENGE.table.rim_y * np.linspace(-1, 1, CROSSING_BINS + 1)
    observer, memory, spreads = Observer(defender.contract), defender.initial_memory(1), []
    for step in range(20):
        puck = np.array([0.6 - 0.05 * step, 0.035 * step]) * (1 if step < 5 else np.nan)
        observation = observer.observe(np.zeros(7), np.zeros(7), np.array([-0.86, 0]), puck)
        memory = defender.act(observation[None], memory)[1]
        spreads.append(np.interp((0.05, 0.95), memory[CROSSING][0].cumsum(), edges[1:]))
    # It meets the rim at x = -0.096 and comes back 0.474 m by the line at x = -0.83.
    assert spreads[4][0] < 0.013 < spreads[4][1] < spreads[4][0] + 0.3
    assert spreads[-1] == pytest.approx(spreads[4], abs=0.02)


def test_belief_defends_without_training():
    result = score(
        HEADLINES["blackout"].play(BeliefDefender(CHALLENGE), CHALLENGE, "wild_validation", 60)
    )
    assert result.save_rate >= 0.88
    assert not result.broken


@pytest.mark.research
def test_the_probe_finds_more_in_the_memory_than_in_the_observation(cli, refused, tmp_path):
    plot = tmp_path / "probe.png"
    result = json.loads(cli("probe", "k0", "--fit", "calibration", "--output", plot, "--json")[1])
    middle = result["errors"][9]
    assert (middle["hidden_ms"], len(result["time_constants_ms"])) == (200, 64)
    assert middle["memory_position_mm"] < middle["observation_position_mm"]
    assert middle["memory_across_mm"] < middle["memory_position_mm"]
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "has 0 state values" in refused("probe", "kalman")
    assert "at least 20 shots" in refused("probe", "k0", "--fit", "validation")
