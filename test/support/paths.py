import importlib.util
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
needs_ros = pytest.mark.skipif(
    importlib.util.find_spec("rclpy") is None, reason="no rclpy: its wheels are for x86-64 only"
)


def reference(name):
    """A recording from the Robot Air Hockey Challenge's simulator, which we do not ship."""
    path = ROOT.parent / "shared" / "reference" / name
    if not path.exists():
        pytest.skip(f"the reference recording {name} is not beside the checkout")
    return np.loadtxt(path, delimiter=",", skiprows=1)
