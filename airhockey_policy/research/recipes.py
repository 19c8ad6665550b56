"""Settings of the research's training commands, importable without torch."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.common.settings import MAX_SEED, setting
from airhockey_policy.research.families import FAMILIES, FB_METHODS


@dataclass(frozen=True)
class Schedule:
    """How a student is fitted. `accelerated` adds input scaling and a one-cycle learning rate."""

    updates: int
    batch: int = 64
    learning_rate: float = 3e-3
    accelerated: bool = True
    checks: int = 10
    patience: int = 10


@dataclass(frozen=True)
class StudentRecipe:
    family: str = setting("k0", "Student architecture", choices=FAMILIES)
    teacher: str = setting("privileged", "Model, baseline or ONNX file that labels the data")
    episodes: int = setting(2000, "Episodes added in each round", low=10, high=100_000)
    rounds: int = setting(3, "Rounds in which the student plays and is relabelled", high=100)
    updates: int = setting(2500, "Gradient steps after each round", low=1, high=10**7)
    seed: int = setting(0, "Seed of the weights, episodes and batches", high=MAX_SEED)


@dataclass(frozen=True)
class RobustRecipe:
    family: str = setting("k0", "Student architecture", choices=FAMILIES[2:])
    paths: int = setting(20_000, "Puck paths to rehearse", low=4, high=100_000)
    rehearsal_rounds: int = setting(4, "Rounds of rehearsal, each with new faults", low=1, high=100)
    updates: int = setting(8000, "Gradient steps in each of them", low=1, high=10**7)
    reward_rounds: int = setting(4, "Rounds of PPO", high=1000)
    iterations: int = setting(25, "PPO iterations in each of them", low=1, high=10_000)
    reward_episodes: int = setting(512, "Episodes in a PPO iteration", low=2, high=50_000)
    learning_rate: float = setting(4e-4, "PPO's first learning rate", high=1)
    deviation: float = setting(0.1, "PPO's first action noise", low=0.01, high=1)
    validation_shots: int = setting(500, "Validation shots in each condition", low=1, high=500)
    seed: int = setting(0, "Seed of the weights, episodes and batches", high=MAX_SEED)


@dataclass(frozen=True)
class FbmRecipe:
    method: str = setting("fbm", "What the networks are shown", choices=tuple(FB_METHODS))
    episodes: int = setting(20_000, "Episodes of play to record", low=8, high=200_000)
    rounds: int = setting(4, "Rounds, each with new faults and a validation", low=1, high=1000)
    updates: int = setting(1500, "Gradient steps in each of them", low=1, high=10**7)
    batch: int = setting(64, "Whole episodes in a batch", low=4, high=1024)
    dimension: int = setting(32, "Size of B and z", low=2, high=256)
    width: int = setting(96, "Width of the layers of F and the actor", low=4, high=1024)
    learning_rate: float = setting(3e-3, "Largest learning rate", high=0.1)
    validation_shots: int = setting(150, "Validation shots for each task", low=1, high=500)
    seed: int = setting(0, "Seed of the weights, faults and batches", high=MAX_SEED)


@dataclass(frozen=True)
class PlanarFbmRecipe(FbmRecipe):
    """Each round plays its own `episodes`, in the planar simulator."""


FBM_PRESETS = {
    "mujoco": FbmRecipe(),
    "planar": PlanarFbmRecipe(episodes=50_000, rounds=16, updates=780, validation_shots=100),
}
FBM_STUDY = FbmRecipe(episodes=10_000, rounds=2, updates=1000, validation_shots=50)


@dataclass(frozen=True)
class TeacherRecipe:
    """The defaults are sized for one CPU core. `TEACHER_PRESETS` holds the other sizes."""

    steps: int = setting(300_000, "Control steps to play", low=100, high=5_000_000)
    random_steps: int = setting(30_000, "Steps of wandering targets before learning", low=50)
    steps_per_update: float = setting(32.0, "Control steps per gradient step", low=0.1)
    checkpoint_steps: int = setting(20_000, "Control steps between validations", low=10)
    validation_shots: int = setting(225, "Validation shots at each blackout", low=1, high=225)
    privileged_decoder: bool = setting(
        True, "Also decode the true puck state in training, which departs from the paper"
    )
    expected_latents: bool = setting(
        True, "Act on the latents' probabilities, where the paper takes the likeliest class"
    )
    seed: int = setting(7303, "Seed of the weights, episodes and batches", high=MAX_SEED)
    deterministic: int = setting(128, "Width of the recurrent state", low=8, high=4096)
    blocks: int = setting(1, "Blocks of the recurrent matrix", low=1, high=8)
    latents: int = setting(16, "Number of categorical latents", low=1, high=64)
    classes: int = setting(8, "Classes of each latent", low=2, high=64)
    width: int = setting(96, "Width of the world model's layers", low=8, high=1024)
    agent_width: int = setting(64, "Width of the actor and critic", low=8, high=1024)
    layers: int = setting(2, "Hidden layers of encoder, decoder, actor and critic", low=1, high=5)
    bins: int = setting(31, "Two-hot bins of reward and value", low=3, high=255)
    bin_range: float = setting(0.9, "Largest bin, in symlog units", low=0.8, high=20)
    batch: int = setting(16, "Whole episodes in a batch", low=2, high=1024)
    failure_share: float = setting(0.25, "Share of a batch from recent unsaved shots", high=0.5)
    rollouts: int = setting(256, "Imagined rollouts in each update", low=2, high=65_536)
    horizon: int = setting(20, "Steps of an imagined rollout", low=2, high=125)
    discount: float = setting(0.975, "Discount per step", low=0.5, high=1)
    entropy: float = setting(3e-4, "Weight of the actor's entropy", high=1)
    model_rate: float = setting(1e-3, "Learning rate of the world model", high=1)
    agent_rate: float = setting(3e-4, "Learning rate of actor and critic", high=1)
    final_rate: float = setting(0.1, "Share of both rates left at the end", high=1)
    warm_up: int = setting(100, "Updates over which the rates rise", low=1)


TEACHER_PRESETS = {
    "laptop": TeacherRecipe(),
    "smoke": TeacherRecipe(
        steps=1200,
        random_steps=500,
        steps_per_update=150,
        checkpoint_steps=600,
        validation_shots=2,
        deterministic=16,
        latents=4,
        classes=4,
        width=16,
        agent_width=16,
        batch=4,
        rollouts=16,
        horizon=4,
    ),
    "paper": TeacherRecipe(
        steps=1_000_000,
        random_steps=1024,
        steps_per_update=12.8,
        privileged_decoder=False,
        expected_latents=False,
        deterministic=512,
        blocks=8,
        latents=32,
        classes=4,
        width=64,
        layers=3,
        bins=255,
        bin_range=20,
        batch=28,
        rollouts=1024,
        horizon=15,
        discount=1 - 1 / 333,
        model_rate=4e-5,
        agent_rate=4e-5,
        final_rate=1,
        warm_up=1000,
    ),
}
