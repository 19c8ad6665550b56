"""Training and probing in another world than the default."""

import json

import numpy as np
import pytest

from airhockey_policy.research.study.robustness.run import _key
from airhockey_policy.training import archive
from airhockey_policy.training.conditions import HEADLINES
from airhockey_policy.training.curriculum import Curriculum
from airhockey_policy.training.recipes import StudentRecipe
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


def test_released_checkpoints_and_studies_are_still_recognised():
    assert archive.run_settings(StudentRecipe(), CHALLENGE) == vars(StudentRecipe())
    trial = HEADLINES["real_table"], "wild_test", None
    keys = [_key(name, trial) for name in ("kalman", "belief")]
    assert keys == ["3108a71e7980_14f6419f9eef", "f477ecb2c3b3_14f6419f9eef"]
