"""The simulated controller, against recordings of ros2_control 4.46 and against its source."""

import numpy as np
import pytest

from airhockey_policy.arm.trajectory import Trajectory
from airhockey_policy.simulation.trajectory_controller import TrajectoryController
from support.paths import beside_the_checkout

NONE = np.nan
# Rows of time, position received and output, from Jazzy's joint_trajectory_controller 4.42.
RECORDED = {
    100: [(0.01, 0.004, 0.0026667), (0.02, NONE, 0.004), (0.03, 0.012, 0.0093333)],
    225: [(0.004444, 0.004, 0.0014545), (0.008889, NONE, 0.0021818), (0.013333, NONE, 0.0029091)],
    500: [(0.002, 0.004, 0.0007273), (0.004, NONE, 0.0010909), (0.006, NONE, 0.0014545)],
}


def replayed(rows, rate_hz, humble=False):
    controller, outputs = TrajectoryController(np.zeros(1), 1 / rate_hz, humble), []
    for time, received, *_ in rows:
        now = round(time * rate_hz) / rate_hz  # The files round their times.
        if not np.isnan(received):
            controller.receive(Trajectory(0.0, [0.02], [np.array([received])]), now)
        outputs.append(controller.update(now)[0])
    return outputs


@pytest.mark.parametrize("rate_hz", RECORDED)
def test_the_first_cycle_of_a_message_is_doubled(rate_hz):
    rows = RECORDED[rate_hz]
    assert replayed(rows, rate_hz) == pytest.approx([row[2] for row in rows], abs=1e-6)


@pytest.mark.parametrize("rate_hz", RECORDED)
def test_whole_recordings_are_reproduced_to_a_microradian(rate_hz):
    path = beside_the_checkout(f"reference/trajectory_controller_{rate_hz}hz.csv")
    rows = np.genfromtxt(path, delimiter=",", skip_header=1)
    assert replayed(rows, rate_hz) == pytest.approx(rows[:, 2], abs=1e-6)


def test_on_humble_the_first_cycle_stands_still():
    assert replayed(RECORDED[100], 100, humble=True) == pytest.approx([0, 0.002, 0.002])


def test_a_stamped_path_is_jumped_onto_slowed_by_scaling_and_refused_once_over():
    controller = TrajectoryController(np.zeros(1), 0.01)
    path = Trajectory(5.0, [0.0, 1.0], [np.zeros(1), np.ones(1)])
    assert controller.receive(path, 5.1)
    assert controller.update(5.1) == pytest.approx(0.11)
    controller.scaling = 0.25
    assert controller.update(5.14) == pytest.approx(0.12)
    assert controller.receipt == pytest.approx((5.14, 5.0, 0.03))
    assert not controller.receive(path, 6.1)
