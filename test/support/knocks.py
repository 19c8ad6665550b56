"""A puck knocked about on a simulated table."""

from itertools import islice, takewhile

import numpy as np

from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.aiming import flight
from support import bags


def knocked(setup, strokes=50, seed=0, noise=0.0005):
    """Rows of (seconds, x, y) at 50 Hz, from MuJoCo, with a pause after each stroke."""
    rng, rows, table = np.random.default_rng(seed), [], setup.table
    for stroke in range(strokes):
        heading, speed = rng.uniform(0, 2 * np.pi), rng.uniform(0.8, 3.5)
        shot = Shot(*rng.uniform(-0.35, 0.35, 2), speed * np.cos(heading), speed * np.sin(heading))
        path = islice(flight(shot, setup.physics, table), 200)
        path = takewhile(lambda state: abs(state[0]) < table.half_length, path)
        rows += [(1 + 5 * stroke + 0.02 * n, *rng.normal(s[:2], noise)) for n, s in enumerate(path)]
    return np.array(rows)


def recorded(path, rows):
    return bags.write(path, bags.motion_capture(rows.tolist()))


def as_track(path, rows):
    """Rows are the time, the puck and, if they go on, the mallet."""
    rows = np.array(list(rows))
    names = ("t_s", "puck_x_m", "puck_y_m", "mallet_x_m", "mallet_y_m")[: rows.shape[1]]
    np.savetxt(path, rows, "%.6f", ",", header=",".join(names), comments="")
    return path
