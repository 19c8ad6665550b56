from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.interception import Interception
from airhockey_policy.research.conditions import HEADLINES, LIVELY_TABLE, Condition
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.shot import MAX_SPEED
from airhockey_policy.simulation.episodes import score
from airhockey_policy.simulation.shots.aiming import fly
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.table.flight import y_after
from airhockey_policy.table.physics import Physics
from airhockey_policy.tracking.kalman_filter import PuckFilter
from airhockey_policy.world import CHALLENGE
from airhockey_policy.world.sensor import Sensor

RIM_Y = CHALLENGE.table.rim_y


def test_wild_shots_span_the_stated_ranges_and_score_on_an_empty_table():
    shots = load_shots("wild_validation", CHALLENGE)
    assert Counter(s.group for s in shots) == {"direct": 250, "one_rim": 200, "two_rims": 50}
    values = np.array([(s.x, s.y, np.hypot(s.vx, s.vy), s.spin) for s in shots])
    low, high = np.array([(0.2, -0.42, 1.5, -20), (0.85, 0.42, 4, 20)])
    shares = (values - low) / (high - low)
    assert shares.min(0) == pytest.approx([0.02] * 4, abs=0.02)
    assert shares.max(0) == pytest.approx([0.98] * 4, abs=0.02)
    ends = [fly(shot, Physics(), CHALLENGE.table) for shot in shots[:10]]
    assert ends == [(Outcome.CONCEDED, banks) for banks in (0, 1, 0, 1, 0, 2, 0, 1, 0, 1)]


def test_a_path_folds_at_the_rims_and_flattens():
    end = y_after(np.array([1.0, 1.0]), np.zeros(2), np.array([0.2, RIM_Y + 0.2]), 0.5, RIM_Y)
    assert end == pytest.approx([0.2, RIM_Y - 0.1])


@pytest.mark.parametrize("physics", [Physics(), LIVELY_TABLE])
def test_the_filter_follows_a_hidden_puck_through_a_bounce(physics):
    rollouts = Condition(physics=vars(physics)).play(
        load_defender("centre", CHALLENGE), CHALLENGE, "wild_validation", 30
    )
    errors, tracker = [], PuckFilter(physics, 0.001, 0.003, 0.08, CHALLENGE.table)
    for puck in (r.puck for r in rollouts if len(r.puck) > 22 and r.puck[22, 2] < -0.5):
        belief = tracker.unseen(1)
        for step in range(21):
            belief = tracker.step(belief, puck[step : step + 1, :2] * (1 if step < 5 else np.nan))
        errors.append(np.linalg.norm(belief.mean[0, :2] - puck[20, :2]))
    assert np.median(errors) < 0.01
    assert np.percentile(errors, 80) < 0.05


@pytest.mark.parametrize("name", ["k0_robust", "gru64_robust", "kalman"])
def test_the_robust_defenders_hold_where_the_papers_policy_does_not(name):
    ours, papers = (
        score(
            HEADLINES["hard"].play(load_defender(n, CHALLENGE), CHALLENGE, "wild_validation", 100)
        )
        for n in (name, "k0")
    )
    assert ours.saves >= 93 > papers.saves + 15
    assert not ours.broken


def test_fast_shots_have_banks_spin_and_their_own_seeds():
    shots = load_shots("fast_validation", CHALLENGE, 100)
    assert Counter(s.group for s in shots) == {"direct": 50, "one_rim": 40, "two_rims": 10}
    speeds, spins = np.array([(np.hypot(s.vx, s.vy), abs(s.spin)) for s in shots]).T
    assert (speeds.min(), speeds.max(), spins.max()) == pytest.approx((5, 12, 60), rel=0.05)
    assert not set(shots) & set(load_shots("fast_test", CHALLENGE, 10))


@pytest.mark.parametrize("speed", [1, MAX_SPEED])
def test_the_filter_knows_any_speed_from_two_samples(speed):
    tracker = PuckFilter(Physics(drag=0), 0.005, 0.03, 0.14, CHALLENGE.table)
    belief = tracker.step(tracker.unseen(1), np.array([[0.8, 0]]))
    belief = tracker.step(belief, np.array([[0.8 - 0.02 * speed, 0]]))
    assert belief.mean[0, 2] == pytest.approx(-speed, abs=0.1)


def test_a_planner_pushes_as_much_earlier_as_the_rig_is_late():
    driver = replace(CHALLENGE.driver, lag_ms=60)
    late = Interception().for_rig(replace(CHALLENGE, sensor=Sensor(30), driver=driver))
    assert late.push_time == pytest.approx(Interception().for_rig(CHALLENGE).push_time + 0.05)
