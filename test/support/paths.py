import importlib.util
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
needs_ros = pytest.mark.skipif(
    importlib.util.find_spec("rclpy") is None, reason="no rclpy: its wheels are for x86-64 only"
)


def beside_the_checkout(name):
    """Others' recordings, which we do not ship."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the recording {name} is not beside the checkout")
    return path


def reference(name):
    """A recording from the Robot Air Hockey Challenge's simulator."""
    return np.loadtxt(beside_the_checkout(f"reference/{name}"), delimiter=",", skiprows=1)
