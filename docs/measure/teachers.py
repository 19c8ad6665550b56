"""How much k0 owes to its teacher before the shadow round, and why.

For each teacher it fits the study's collectors, and plays the principal split at 400 ms. They play
once as usual, and once with the teacher's previous action in place of their own, as in training.
"""

import argparse

import numpy as np

from airhockey_policy.policy.catalogue import load_defender
from airhockey_policy.policy.onnx_model import PREVIOUS_ACTION, OnnxModel
from airhockey_policy.research import conditions, imitation
from airhockey_policy.research.conditions import PAPER_SETUP
from airhockey_policy.research.study.budgets import BUDGETS
from airhockey_policy.simulation.episodes import episodes_for, play
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.tracking.faults import FaultSettings
from airhockey_policy.training.threads import use_one_thread

BASE_SEED = 12303


class Prompted:
    """The student steers, and is told what the teacher would have done a step before."""

    def __init__(self, student, teacher):
        self.contract, self.models = student.contract, (student, teacher)

    def initial_memory(self, size):
        return [model.initial_memory(size) for model in self.models]

    def act(self, observations, memory, true_puck=None):
        pairs = zip(self.models, memory, strict=True)
        (action, own), (advice, teachers) = (model.act(observations, m) for model, m in pairs)
        return action, [own | {PREVIOUS_ACTION: advice}, teachers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teachers", nargs="+", help="`teacher`, or files from `train teacher`")
    use_one_thread()
    budget = BUDGETS["laptop"]
    episodes = episodes_for(
        load_shots("principal", PAPER_SETUP), PAPER_SETUP, FaultSettings(blackout_ms=400)
    )

    def saves(defender):
        return round(100 * conditions.saves(play(defender, episodes)) / len(episodes), 1)

    for name in parser.parse_args().teachers:
        teacher = load_defender(name, PAPER_SETUP)
        shots = imitation.training_episodes(BASE_SEED, budget.base_episodes, PAPER_SETUP)
        data = imitation.collect(teacher, teacher, shots)
        change = np.square(data.columns["label"] - data.columns["previous_action"]).mean()
        print(f"{name} saves {saves(teacher)}%; repeating its last action errs by {change:.4f}")
        for seed in budget.student_seeds:
            network = imitation.new_student("k0", seed, data, budget.collector)
            loss = imitation.fit(network, data, budget.collector, seed)
            student = OnnxModel.from_bytes(imitation.export_student(network))
            print(
                f"  k0 {seed}: offline error {loss:.4f}, saves {saves(student)}%, "
                f"and {saves(Prompted(student, teacher))}% when prompted",
                flush=True,
            )


if __name__ == "__main__":
    main()
