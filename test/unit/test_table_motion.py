"""A table that motion capture follows, and that somebody bumps."""

import math

import numpy as np
import pytest

from airhockey_policy.table.geometry import CHALLENGE_TABLE
from airhockey_policy.tracking.frames import FrameTree
from airhockey_policy.tracking.table_motion import LOOK_INTERVAL, TableMotion
from support import bags


class Lab:
    """The table's x is the world's y."""

    def __init__(self):
        self.tree, self._rng = FrameTree(), np.random.default_rng(0)
        self.motion = TableMotion(self.tree, "/Table", CHALLENGE_TABLE)
        self.stand(1.1)

    def stand(self, seconds, x=0.0, y=0.0, z=0.0, turn=0.0):
        """Return for how many seconds the table counted as moved."""
        moved = 0
        for _ in range(round(seconds / LOOK_INTERVAL)):
            *place, yaw = self._rng.normal((2 - y, 1 + x, 0.8 + z, math.pi / 2 + turn), 0.001)
            self.tree.add(bags.transform(0, "world", "Table", place, yaw).transforms[0], False)
            self.motion.look()
            moved += self.motion.moved
        return moved * LOOK_INTERVAL


def test_noise_a_wrong_pose_hidden_markers_and_a_lost_table_stop_nothing():
    lab = Lab()
    assert not lab.stand(10) + lab.stand(0.2, x=0.5) + lab.stand(1) + lab.stand(4, z=0.04)
    assert not lab.stand(1, x=math.nan) + lab.stand(1, y=0.003)


@pytest.mark.parametrize("bump", [{"x": 0.01}, {"y": -0.01}, {"turn": 0.01}])
def test_a_bump_counts_until_the_table_is_put_back(bump):
    lab = Lab()
    assert lab.stand(1, **bump) > 0.65
    assert lab.stand(1, x=0.005) == lab.stand(1, x=math.nan) == 1
    lab.stand(1)
    assert not lab.motion.fault


def test_the_message_says_which_way_the_table_went_and_how_to_go_on():
    lab = Lab()
    lab.stand(1, x=0.02, y=-0.03)
    assert "x 20, y -30 mm" in lab.motion.fault
    assert "put the table back to within 3 mm, or measure the base again" in lab.motion.fault


def test_a_table_that_creeps_or_is_raised_has_moved():
    creeping, raised = Lab(), Lab()
    assert sum(creeping.stand(0.5, x=millimetres / 1000) for millimetres in range(10))
    assert not raised.stand(10)
    assert raised.stand(6, z=0.015)
    assert "in height" in raised.motion.fault


def test_a_chain_that_grows_is_no_bump():
    lab = Lab()
    lab.tree.add(bags.transform(0, "map", "world", (5, 0, 0), 1).transforms[0], True)
    assert not lab.stand(2)
    assert lab.stand(1, x=0.01)
