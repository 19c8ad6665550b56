"""A table's size and physics, fitted to recordings of a puck that is knocked about on it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats, Ints
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import describe, updated
from airhockey_policy.recording.identification.estimates import (
    SIGMA_PER_MEDIAN,
    Estimate,
    Finding,
    typical,
)
from airhockey_policy.recording.identification.glides import (
    Bounce,
    Glide,
    find_bounces,
    find_glides,
)
from airhockey_policy.recording.kinks import sensor_noise
from airhockey_policy.world import Setup

_LEAST_GLIDES = 12
_LEAST_BOUNCES = 5
_SHORTEST_GLIDE = 0.2
_SLOWEST = 0.1
# By how much, in m/s², glides differ whatever the sensor: the air blows unevenly.
_UNEVENNESS = 0.02
_RESAMPLES = 100
_REWEIGHTINGS = 12
_OUTLIER = 4.0
# A value whose uncertainty is larger than this is not known.
_LOOSEST = {"drag": 0.05, "dry_drag": 0.02, "tilt_x": 0.05, "tilt_y": 0.05}
# The air alone can push a puck by as much as this dry drag, in m/s².
_NEGLIGIBLE = {"dry_drag": 0.05, "lag_ms": 10.0, "delay_ms": 10.0}
_AT_THE_RIM = 0.012
_OBLIQUE = 0.25
# For each bounce at a rim, a puck may pass it so often: in a hand, or flying off the table.
_PASSES_PER_BOUNCE = 0.5
_LONGEST_STEP = 0.06  # s


class Sensing(NamedTuple):
    seconds: float
    rate_hz: float
    noise_mm: float
    gaps: int
    longest_gap_ms: float


@dataclass(frozen=True)
class Identification:
    """`setup` is the given one with each of `estimates` that it has a place for.

    `missing` says why a value was left as it was, and `notes` what else is worth knowing.
    `limited` has the value that was taken for each estimate beyond the range of a setup.
    """

    setup: Setup
    estimates: dict[str, Estimate]
    missing: dict[str, str]
    sensing: Sensing
    notes: list[str]
    limited: dict[str, float]

    @property
    def out_of_range(self) -> list[str]:
        """Those of `limited` that differ by more than their spread, and by enough to matter."""
        excess = {
            name: abs(self.estimates[name].value - taken) - self.estimates[name].spread
            for name, taken in self.limited.items()
        }
        return [name for name in excess if excess[name] > _NEGLIGIBLE.get(name, 0.001)]


def identify(
    tracks: Sequence[Floats],
    base: Setup,
    others: Sequence[Finding] = (),
    touched: Sequence[Floats] = (),
) -> Identification:
    """Each track is one recording's (time, x, y), in seconds and in the table frame.

    `others` are what has been found by other means, and `touched` where a mallet turned the puck.
    """
    sensing = _sensing(tracks)
    glides = [list(find_glides(rows, sensing.noise_mm / 1000)) for rows in tracks]
    bounces = [bounce for some in glides for bounce in find_bounces(some)]
    mallets = np.reshape(touched, (-1, 2))
    bounces = [b for b in bounces if not (np.abs(mallets - b.point).max(1) < _AT_THE_RIM).any()]
    estimates, missing, notes = dict[str, Estimate](), dict[str, str](), list[str]()
    for name, found in (
        *_rims(bounces, tracks, base, notes),
        *_decelerations([glide for some in glides for glide in some], sensing.noise_mm / 1000),
        *others,
    ):
        if isinstance(found, str):
            missing[name] = found
        else:
            estimates[name] = found
    parts, limited = dict[str, Any](), dict[str, float]()
    for section in ("table", "physics", "driver", "sensor"):
        part, values = getattr(base, section), {}
        for name, bounds in describe(part).items():
            if name in estimates:
                measured = round(estimates[name].value, 0 if bounds.unit == "ms" else 3)
                values[name] = min(max(measured, bounds.low), bounds.high)
                limited |= {name: values[name]} if values[name] != measured else {}
        parts[section] = updated(part, values)
    return Identification(replace(base, **parts), estimates, missing, sensing, notes, limited)


def _sensing(tracks: Sequence[Floats]) -> Sensing:
    steps = np.concatenate([[], *(np.diff(rows[:, 0]) for rows in tracks)])
    if not any(len(rows) > 3 for rows in tracks) or not (steps > 0).any():
        raise AirHockeyError("the recordings hold too few samples of the puck to measure anything")
    steps = steps[steps > 0]
    gaps = steps > 2.5 * np.median(steps)
    rate, noise = 1 / float(steps[~gaps].mean()), 1000 * sensor_noise(tracks)
    return Sensing(float(steps.sum()), rate, noise, int(gaps.sum()), 1000 * float(steps.max()))


def _rims(
    bounces: Sequence[Bounce], tracks: Sequence[Floats], base: Setup, notes: list[str]
) -> Iterator[Finding]:
    steps = np.vstack([np.stack([rows[:-1], rows[1:]], axis=1) for rows in tracks])
    steps, off_rims = steps[np.diff(steps[..., 0])[:, 0] < _LONGEST_STEP, :, 1:], list[Bounce]()
    for axis, name in enumerate(("length", "width")):
        # Behind an end rim is the goal, where the puck goes further than any rim allows.
        goal = 0 if axis else base.table.goal_half_width
        beside = steps[np.abs(steps[:, 0, 1]) >= goal, :, axis]
        turned = [bounce for bounce in bounces if bounce.axis == axis]
        clear = np.array([b.point[axis] for b in turned if abs(b.point[1]) >= goal])
        places = {side: _rim(side * clear, side * beside) for side in (-1, 1)}
        found = {
            side: [b for b in turned if abs(side * b.point[axis] - place) < _AT_THE_RIM]
            for side, place in places.items()
        }
        rims = {s: np.array([s * b.point[axis] for b in at]) for s, at in found.items() if at}
        if not rims:
            yield name, f"no {('end', 'side')[axis]} rim has {_LEAST_BOUNCES} bounces"
            continue
        off_rims += [*found[-1], *found[1]]
        halves = [float(np.median(rim)) for rim in rims.values()]
        scatter = typical(
            np.concatenate([rim - np.median(rim) for rim in rims.values()]), "bounces"
        )
        size = 2 * (float(np.mean(halves)) + base.table.puck_radius)
        yield name, scatter._replace(value=size)
        if len(halves) == 1:
            notes.append(
                f"The {name} is from one rim, so it needs the frame at the table's centre."
            )
        elif abs(offset := (halves[1] - halves[0]) / 2) > 0.005:
            notes.append(
                f"The table's centre is at {'xy'[axis]} = {offset:.3f} m: calibrate again."
            )
    oblique = [bounce for bounce in off_rims if abs(bounce.before[1 - bounce.axis]) > _OBLIQUE]
    speeds = {
        "rim_restitution": [(b.before[b.axis], -b.after[b.axis]) for b in off_rims],
        "rim_glide": [(b.before[1 - b.axis], b.after[1 - b.axis]) for b in oblique],
    }
    for name, pairs in speeds.items():
        if len(pairs) < _LEAST_BOUNCES:
            yield name, f"{len(pairs)} bounces show it, expected {_LEAST_BOUNCES}"
        else:  # A spin that no sensor shows adds the same to any bounce, so fast ones say more.
            before, after = np.array(pairs).T
            yield name, typical(after / before, "bounces", np.abs(before))


def _rim(places: Floats, steps: Floats) -> float:
    """A mallet also turns the puck back, but a rim does so at one place that it seldom passes.

    Return that one of the bounces' `places`, or NaN. `steps` are from each sample to the next,
    (n, 2). Both are measured outwards.
    """
    places = places[places > 0]
    ordered, beyond = np.sort(places), places + 2 * _AT_THE_RIM
    counts = ordered.searchsorted(places + _AT_THE_RIM) - ordered.searchsorted(places - _AT_THE_RIM)
    starts, ends = np.sort(steps[steps[:, 0] < steps[:, 1]], axis=0).T
    passes = starts.searchsorted(beyond) - ends.searchsorted(beyond)
    solid = (counts >= _LEAST_BOUNCES) & (passes <= _PASSES_PER_BOUNCE * counts)
    if not solid.any():
        return math.nan
    return float(places[(counts * solid * (beyond > places[solid].max())).argmax()])


def _decelerations(glides: Sequence[Glide], noise: float) -> Iterator[Finding]:
    """Fit acceleration = tilt - drag v - dry_drag sign(v) on each axis, as the simulator has it."""
    usable = [
        glide
        for glide in glides
        if glide.end - glide.start > _SHORTEST_GLIDE and np.linalg.norm(glide.velocity) > _SLOWEST
    ]
    if len(usable) < _LEAST_GLIDES:
        yield from ((name, f"{len(usable)} glides, expected {_LEAST_GLIDES}") for name in _LOOSEST)
        return
    velocity, measured = np.array([(g.velocity, g.acceleration) for g in usable]).swapaxes(0, 1)
    terms = np.concatenate(
        [np.stack([-velocity, -np.sign(velocity)], -1), np.tile(np.eye(2), (len(usable), 1, 1))], -1
    )
    # A parabola's curvature has this deviation from white noise.
    blur = np.array([noise * (720 / len(g.rows)) ** 0.5 / (g.end - g.start) ** 2 for g in usable])
    # An axis on which the puck comes to rest within the glide fits no parabola.
    moving = np.all(
        [[g.at(time)[1] * g.velocity > 0 for time in (g.start, g.end)] for g in usable], 1
    )
    weights = moving / np.hypot(blur, _UNEVENNESS)[:, None]
    terms, measured = terms * weights[..., None], measured * weights
    values, spreads = _resampled(lambda rows: _robust(terms[rows], measured[rows]), len(usable))
    for (name, loosest), value, spread in zip(_LOOSEST.items(), values, spreads, strict=True):
        if spread <= loosest:
            yield name, Estimate(value, spread, len(usable), "glides")
        else:
            yield name, f"{len(usable)} glides leave it uncertain by {spread:.2g}"


def _resampled(fit: Callable[[Ints], Floats], count: int) -> tuple[list[float], list[float]]:
    rng = np.random.default_rng(0)
    fits = [fit(rng.integers(count, size=count)) for _ in range(_RESAMPLES)]
    return fit(np.arange(count)).tolist(), np.std(fits, axis=0).tolist()


def _robust(terms: Floats, measured: Floats) -> Floats:
    """Least absolute errors, and then Tukey's weights, which leave out a puck in a hand."""
    terms, measured = terms.reshape(-1, terms.shape[-1]), measured.ravel()
    used = terms.any(1)
    terms, measured, weights = terms[used], measured[used], np.ones(used.sum())
    for turn in range(2 * _REWEIGHTINGS):
        values: Floats = np.linalg.lstsq(terms * weights[:, None], measured * weights, rcond=None)[
            0
        ]
        errors = np.abs(terms @ values - measured)
        scale = SIGMA_PER_MEDIAN * np.median(errors) + 1e-9
        if turn < _REWEIGHTINGS:
            weights = np.maximum(errors / scale, 0.1) ** -0.5
        else:
            weights = (1 - (errors / (_OUTLIER * scale)) ** 2).clip(0)
    return values
