"""Released checkpoints, rebuilt from their headers and the shapes of their weights."""

import dataclasses
import json
import os
import shutil

import numpy as np
import pytest

from airhockey_policy import AirHockeyError
from airhockey_policy.policy.catalogue import model_path
from airhockey_policy.research import recipes
from airhockey_policy.research.robust.training import Trainer as RobustTrainer
from airhockey_policy.training import archive
from airhockey_policy.training.attacker.training import AttackerTrainer
from airhockey_policy.training.keeper.training import KeeperTrainer
from airhockey_policy.training.recipes import AttackerRecipe, KeeperRecipe
from airhockey_policy.training.run_settings import run_settings
from airhockey_policy.world import CHALLENGE, load_setup
from support.paths import ROOT

RELEASED = json.loads((ROOT / "test/data/checkpoints_format_1.json").read_text())
SMALL = {"rounds": 1, "iterations": 1, "tables": 16, "episodes": 100}
KEEPER = KeeperRecipe(**SMALL, any_setup=True, validation_shots=1)
ATTACKER = AttackerRecipe(**SMALL, validation_pucks=1)
ROBUST = recipes.RobustRecipe("k0", 4, 1, 2, 1, 8, 4, validation_shots=1)
FBM = recipes.FbmRecipe("fbm", 8, 1, 2, 4, 2, 4, validation_shots=1)


def released(name, folder, **changes):
    header, shapes = RELEASED[name]["header"], RELEASED[name].get("shapes", {})
    text = json.dumps(header | {"settings": header["settings"] | changes})
    arrays = {key: np.ones(shape, np.float32) for key, shape in shapes.items()}
    texts = {"header": text.encode(), "best": b"the best model"}
    arrays |= {key: np.frombuffer(value, np.uint8) for key, value in texts.items()}
    np.savez(path := folder / "model.checkpoint.npz", **arrays)
    return path


@pytest.mark.parametrize(
    ("name", "trainer", "recipe", "setup"),
    [
        ("keeper", KeeperTrainer, KEEPER, "challenge"),
        ("attacker", AttackerTrainer, ATTACKER, "darmstadt"),
        ("robust", RobustTrainer, ROBUST, "challenge"),
    ],
)
def test_a_released_checkpoint_resumes(tmp_path, name, trainer, recipe, setup):
    released(name, tmp_path)
    trainer(recipe, load_setup(setup)).train(output := tmp_path / "model.onnx", print)
    assert output.read_bytes() == b"the best model"


@pytest.mark.parametrize(
    ("name", "values", "setup"),
    [
        (
            "student",
            vars(recipes.StudentRecipe("k2", episodes=10, rounds=1, updates=2)),
            "challenge",
        ),
        ("teacher", vars(recipes.TEACHER_PRESETS["smoke"]) | {"steps": 600}, "challenge"),
        ("fbm", vars(FBM), "gantry"),
        ("play", {"episodes": 8}, "gantry"),
        ("robustness", {"study": "robustness"}, "challenge"),
    ],
)
def test_released_research_opens_for_its_own_setup_only(tmp_path, name, values, setup):
    path, kind = released(name, tmp_path), RELEASED[name]["header"]["kind"]
    archive.load(path, kind, run_settings(values, load_setup(setup)))
    with pytest.raises(AirHockeyError, match="was made with setup"):
        archive.load(path, kind, run_settings(values, load_setup("ur5e")))


def test_a_released_run_on_the_default_setup_was_for_any_setup(tmp_path):
    released("keeper", tmp_path)
    trainer = KeeperTrainer(dataclasses.replace(KEEPER, any_setup=False), CHALLENGE)
    with pytest.raises(AirHockeyError, match="any_setup = True, but this run has False"):
        trainer.train(tmp_path / "model.onnx", print)


def test_a_released_checkpoint_is_refused_if_its_start_file_is_newer(tmp_path):
    shutil.copy(model_path("k0_keeper"), start := tmp_path / "start.onnx")
    made = released("keeper", tmp_path, start=str(start)).stat().st_mtime
    trainer = KeeperTrainer(dataclasses.replace(KEEPER, start=str(start)), CHALLENGE)
    trainer.train(tmp_path / "model.onnx", print)
    os.utime(start, (made + 1, made + 1))
    with pytest.raises(AirHockeyError, match="has changed since"):
        trainer.train(tmp_path / "model.onnx", print)


def test_a_foreign_file_at_the_checkpoints_path_is_left_alone(tmp_path):
    (path := tmp_path / "model.checkpoint.npz").write_text("mine")
    with pytest.raises(AirHockeyError, match="not a keeper checkpoint"):
        KeeperTrainer(KEEPER, CHALLENGE).train(tmp_path / "model.onnx", print)
    assert path.read_text() == "mine"
