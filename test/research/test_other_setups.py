"""Training and probing in another world than the default."""

import json

import numpy as np
import pytest

from airhockey_policy.research.conditions import HEADLINES
from airhockey_policy.research.robust.curriculum import Curriculum
from airhockey_policy.research.study.robustness.names import result_name
from airhockey_policy.world import CHALLENGE, load_setup

TINY = {
    "student": "--episodes 10 --rounds 0 --updates 2",
    "teacher": "--preset smoke --steps 600",
    "robust": "--paths 4 --rehearsal-rounds 1 --updates 2 --reward-rounds 1 --iterations 1 "
    "--reward-episodes 4 --validation-shots 1",
    "fbm": "--episodes 8 --rounds 1 --updates 2 --batch 4 --dimension 2 --width 4 "
    "--validation-shots 1",
}


@pytest.mark.parametrize("kind", TINY)
def test_each_trainer_plays_on_the_setup_and_resumes_on_no_other(cli, tmp_path, kind):
    (setup := tmp_path / "lab.yaml").write_text("table: {length: 2.13}\nrobot: {kind: gantry}")
    words = "train", kind, *TINY[kind].split(), "--output", tmp_path / "model", "--force"
    assert cli(*words, "--setup", setup)[0] == 0
    if kind != "fbm":
        provenance = json.loads(cli("inspect", tmp_path / "model", "--json")[1].splitlines()[-1])
        assert provenance["provenance"]["setup"]["table"]["length"] == 2.13
    if kind != "student":  # That one removes its checkpoint at the end.
        assert "was made with setup" in cli(*words)[2]


def test_the_curriculums_tables_lie_around_the_setups():
    curriculum, rng = Curriculum(0, load_setup("darmstadt")), np.random.default_rng(0)
    tables = [curriculum.draw(rng).physics for _ in range(30)]
    assert np.median([table.drag for table in tables]) == 0.112
    assert max(table.drag for table in tables) < 0.32
    assert {table.rim_glide for table in tables} == {0.764}


def test_only_the_lagging_conditions_have_the_setups_driver():
    setup = load_setup("gantry")
    assert HEADLINES["hard"].world(setup).driver == setup.driver
    assert HEADLINES["clean"].world(setup).driver.is_ideal


def test_a_released_robustness_studys_results_are_still_found():
    trial = HEADLINES["real_table"], "wild_test", None
    names = [result_name(name, CHALLENGE, trial) for name in ("belief", "kalman")]
    assert names[0] == "f477ecb2c3b3_14f6419f9eef"
    # Today's `kalman` is tuned otherwise, so the released one's results must not pass for its own.
    assert names[1] != "3108a71e7980_14f6419f9eef"
