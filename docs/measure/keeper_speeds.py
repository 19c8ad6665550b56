"""Saves against speed, from the `--results` of keeper.py: a picture, and the same as text."""

import argparse
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binomtest

EDGES = 5, 7, 9, 10.5, 12  # m/s
PANELS = {
    "fast": "Clean, 50 Hz sensor",
    "fast_400": "400 ms blackout and 5 mm, 50 Hz",
    "fast_120": "Clean, 120 Hz sensor",
    "fast_400_120": "400 ms blackout and 5 mm, 120 Hz",
}
STYLES = {
    "k0_keeper": ("k0_keeper", "#1f6fc4", "o"),
    "kalman": ("kalman", "#d9701a", "s"),
    "true_state": ("true state", "#555555", "^"),
}
SIDE_BY_SIDE = 0.12  # m/s


def bands(shots):
    speeds, saved = np.array(shots).T
    chosen = [saved[(speeds >= low) & (speeds < high)] for low, high in pairwise(EDGES)]
    return [binomtest(int(band.sum()), len(band)) for band in chosen]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    lines = map(json.loads, options.results.read_text().splitlines())
    results = {(line["row"], line["policy"]): line["shots"] for line in lines}
    figure, middles = Figure((9, 6), layout="constrained"), np.convolve(EDGES, [0.5] * 2, "valid")
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    for axes, (row, title) in zip(panels, PANELS.items(), strict=True):
        for place, (policy, (label, colour, marker)) in enumerate(STYLES.items(), -1):
            # No sensor and no fault makes a difference to a defender that is told the truth.
            tests = bands(results["fast" if policy == "true_state" else row, policy])
            print(f"{row}, {policy}:", ", ".join(f"{test.k} of {test.n}" for test in tests))
            rates = 100 * np.array([test.statistic for test in tests])
            ends = 100 * np.array([test.proportion_ci(method="wilson") for test in tests]).T
            x, errors = middles + SIDE_BY_SIDE * place, np.abs(ends - rates)
            axes.errorbar(x, rates, errors, color=colour, marker=marker, capsize=3, label=label)
        axes.set_xticks(middles, [f"{low:g} to {high:g}" for low, high in pairwise(EDGES)])
        axes.set_title(title)
        axes.grid(axis="y", alpha=0.3)
    panels[0].legend(loc="lower left")
    figure.supxlabel("Speed at the launch, m/s")
    figure.supylabel("Saved, %, with 95% intervals")
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()
