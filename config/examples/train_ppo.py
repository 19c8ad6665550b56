"""Train a defender of your own with Stable-Baselines3, and make it a model for the robot."""

import argparse
import sys
from pathlib import Path

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack

from airhockey_policy.cli.main import main as airhockey
from airhockey_policy.simulation.planar.vector_env import ENVIRONMENT_ID
from airhockey_policy.training.sb3_env import ForStableBaselines

FRAMES = 4


class Deterministic(torch.nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observation):
        return self.policy(observation, deterministic=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("mine.onnx"))
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--setup", default="challenge")
    parser.add_argument("--shots", default="wild_train")
    options = parser.parse_args()

    # The contract says what is observed and what an action means. Here it is the keeper's.
    envs = gymnasium.make_vec(
        ENVIRONMENT_ID,
        256,
        shots=options.shots,
        setup=options.setup,
        contract="k0_keeper",
        noise_mm=2,
    )
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        VecFrameStack(ForStableBaselines(envs), FRAMES),
        n_steps=64,
        batch_size=1024,
        n_epochs=4,
        learning_rate=lambda left: 2e-3 * max(left, 0),
        policy_kwargs={"log_std_init": -1},
        seed=0,
        device="cpu",
    )
    model.learn(options.steps)

    exported, contract = (options.output.with_suffix(end) for end in (".raw.onnx", ".json"))
    example = torch.zeros(1, *model.observation_space.shape)
    torch.onnx.export(Deterministic(model.policy), (example,), exported, dynamo=False)
    contract.write_text(envs.contract.to_json())
    words = [exported, "--contract", contract, "--history", FRAMES, "--output", options.output]
    return airhockey(["wrap", *map(str, words)])


if __name__ == "__main__":
    sys.exit(main())
