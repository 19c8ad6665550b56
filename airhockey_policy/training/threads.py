"""Training runs on one thread, so that jobs can share a machine's cores."""

import torch


def use_one_thread() -> None:
    torch.set_num_threads(1)
