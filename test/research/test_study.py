import dataclasses
import json
import os
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from airhockey_policy import AirHockeyError, Policy
from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.research.bootstrap import Bootstrap
from airhockey_policy.research.conditions import PAPER_SETUP
from airhockey_policy.research.study import design, evaluation_jobs
from airhockey_policy.research.study.budgets import BUDGETS
from airhockey_policy.research.study.run import run_study
from airhockey_policy.research.study.scheduler import Job, Store, ray_workers, run_jobs
from airhockey_policy.simulation.episodes import episodes_for, play
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.world import CHALLENGE
from support.system import AIRHOCKEY, Process, is_running, wait_for


@pytest.mark.research
def test_smoke_study_survives_a_kill_and_never_mixes_or_overwrites(tmp_path, refused):
    folder = tmp_path / "study"
    words = ("study", "--budget", "smoke", "--output", folder, "--jobs", 2)
    with Process([*AIRHOCKEY, *words], 0) as study:
        study.wait_for_output("[12/")
        assert "another study is running" in refused(*words)
        pid = study.popen.pid
        workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not any(map(is_running, workers)))
    kept = {path: path.stat().st_mtime_ns for path in folder.glob("jobs/*.npz")}
    # These are made a second time, by other processes.
    first = {name: dict(np.load(folder / f"jobs/{name}.npz")) for name in ("teacher", "base_14303")}
    for path in [*folder.glob("jobs/teacher.*"), folder / "jobs/base_14303.npz"]:
        kept.pop(path)
        path.unlink()
    with Process([*AIRHOCKEY, *words], 0) as study:
        assert study.wait() == 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    for name, arrays in first.items():
        again = np.load(folder / f"jobs/{name}.npz")
        assert all(np.array_equal(again[key], arrays[key]) for key in arrays.keys() - {"header"})

    tables = json.loads((folder / "results.json").read_text())["tables"]
    assert len(tables["save_rates"]) == 8 * 6
    assert all(
        r["save_rate_low"] <= r["save_rate"] <= r["save_rate_high"] for r in tables["save_rates"]
    )
    assert {row["episodes"] for row in tables["outcomes"]} == {36, 72}
    assert len(list(folder.glob("tables/*.csv"))) == len(tables)
    assert len(list(folder.glob("figures/*.png"))) == 3
    assert Policy.load(folder / "models/gru64.onnx").contract.parameters == 28_898

    with pytest.raises(AirHockeyError, match="base_episodes = 20, but this run has 30"):
        run_study(
            dataclasses.replace(BUDGETS["smoke"], base_episodes=30), folder, 1, None, None, print
        )
    dataset = folder / "jobs/base_14303.npz"
    dataset.write_bytes(damaged := dataset.read_bytes()[:-100])
    with pytest.raises(AirHockeyError, match=r"base_14303\.npz: damaged"):
        run_study(BUDGETS["smoke"], folder, 1, None, None, print)
    assert dataset.read_bytes() == damaged


def test_no_test_split_is_opened_before_every_model_is_frozen():
    budget = BUDGETS["laptop"]
    training = [*design.teacher_jobs(budget, Path("unused")), *design.student_jobs(budget)]
    assert not any(job.name.startswith(("principal", "noise", "test")) for job in training)
    names = [job.name for job in training]
    assert all(job.after == names for job in design.test_jobs(budget, names) if job.needs)


@pytest.mark.research
def test_jobs_run_on_ray_and_the_alias_pairs_pass_the_papers_audit(tmp_path):
    job = Job(
        "audit", partial(evaluation_jobs.alias_audit, load_shots("calibration", PAPER_SETUP)), 1
    )
    store = Store(tmp_path, {})
    with ray_workers("local", 1) as workers:
        run_jobs([job], store, workers, print)
    audit = store["audit"].details["audit"]
    assert audit["largest_last_visible_gap_mm"] == pytest.approx(8.10, abs=0.03)
    assert audit["largest_first_hidden_observation_gap"] < 1e-6
    assert audit["smallest_privileged_action_gap"] == pytest.approx(0.315, abs=0.002)


def test_erasing_the_state_makes_an_alias_pair_indistinguishable():
    pair = [shot for shot in load_shots("validation", PAPER_SETUP) if shot.unit == "alias_0000"]
    erased = evaluation_jobs.Amnesiac(load_defender("k0", CHALLENGE))
    left, right = play(erased, episodes_for(pair, PAPER_SETUP, FaultSettings(blackout_ms=400)))
    assert not np.allclose(left.actions[:5], right.actions[:5])
    assert np.allclose(left.actions[5:20], right.actions[5:20], atol=1e-5)


def test_the_bootstrap_resamples_families_and_seeds_and_is_paired():
    shots = load_shots("validation", PAPER_SETUP)
    bootstrap, alias = Bootstrap(shots, 5, 0), np.array([s.group == "alias" for s in shots])
    one_of_each_pair = np.tile([shot.vy > 0 for shot in shots], (5, 1))
    assert bootstrap.rate(one_of_each_pair, alias).interval == (50, 50)
    one_bad_seed = np.arange(5)[:, None] > np.zeros(len(shots))
    rate = bootstrap.rate(one_bad_seed)
    assert (rate.value, rate.interval) == (80, (40, 100))
    assert (rate - bootstrap.rate(one_bad_seed)).interval == (0, 0)
    assert Bootstrap(shots, 1, 0, stratified=True).rate(alias[None]).interval == (80, 80)
