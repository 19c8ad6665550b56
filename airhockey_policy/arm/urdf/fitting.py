"""A few capsules that hold the whole convex hull of some points, and stick out little from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import ConvexHull

from airhockey_policy.arm.chain import Vector
from airhockey_policy.common.arrays import Floats

# A piece whose capsule sticks out further is cut in two, up to so many times over.
_TOLERANCE = 0.02  # m
_CUTS = 2
# A cut must gain this much, since each capsule costs time on every tick.
_GAIN = 0.006  # m
# Covers the facets of a round shape, and the rounding of the results.
_PADDING = 0.001  # m
_DIGITS = 4
_DIRECTIONS = 96


class _Fit(NamedTuple):
    excess: float
    ends: Floats
    radius: float
    points: Floats


def covering(points: Floats) -> list[tuple[Vector, Vector, float]]:
    """Return each capsule's start, end and radius."""
    points = points[_hull(points).vertices]
    fitter = _Fitter(points)
    capsules = []
    for fit in fitter.pieces(fitter.fit(points), _CUTS):
        start, end = map(tuple, (fit.ends.round(_DIGITS) + 0.0).tolist())
        capsules.append((start, end, round(fit.radius + _PADDING, _DIGITS)))
    return capsules


class _Fitter:
    def __init__(self, whole: Floats) -> None:
        heights = np.linspace(-1, 1, _DIRECTIONS)
        angles, rings = np.pi * (3 - 5**0.5) * np.arange(_DIRECTIONS), np.sqrt(1 - heights**2)
        self._directions = np.array([rings * np.cos(angles), rings * np.sin(angles), heights])
        self._extents = (whole @ self._directions).max(0)

    def pieces(self, whole: _Fit, cuts: int) -> list[_Fit]:
        if whole.excess < _TOLERANCE or not cuts:
            return [whole]
        options = ([*map(self.fit, _halves(whole.points, axis))] for axis in _axes(whole.points))
        halves = min(options, key=lambda fits: max(fit.excess for fit in fits))
        pieces = [piece for half in halves for piece in self.pieces(half, cuts - 1)]
        return pieces if max(piece.excess for piece in pieces) < whole.excess - _GAIN else [whole]

    def fit(self, points: Floats) -> _Fit:
        """Any two ends give a capsule that holds the points, so the search need not converge."""
        outer = points[np.unique((points @ self._directions).argmax(0))]
        middle, axis = (points.min(0) + points.max(0)) / 2, _axes(points)[0]
        along = (points - middle) @ axis
        ends = middle + 0.6 * np.outer([along.min(), along.max()], axis)
        radius = _distances(outer, ends).max()

        def slack(values: Floats) -> Floats:
            ends, (radius, excess) = values[:6].reshape(2, 3), values[6:]
            beyond = ends @ self._directions + radius - self._extents
            return np.concatenate([radius - _distances(outer, ends), excess - beyond.ravel()])

        found = minimize(
            lambda values: values[-1],
            [*ends.ravel(), radius, radius],
            jac=lambda _: np.eye(8)[-1],
            constraints={"type": "ineq", "fun": slack},
            method="SLSQP",
            options={"maxiter": 25, "ftol": 1e-5},
        )
        tried = [ends, found.x[:6].reshape(2, 3)] if np.isfinite(found.x).all() else [ends]
        return min((self._around(points, ends) for ends in tried), key=lambda fit: fit.excess)

    def _around(self, points: Floats, ends: Floats) -> _Fit:
        radius = float(_distances(points, ends).max())
        excess = float((ends @ self._directions + radius - self._extents).max())
        return _Fit(excess, ends, radius, points)


def _hull(points: Floats) -> ConvexHull:
    """Joggled, so that a flat shape has one too. Four points are the fewest that Qhull takes."""
    return ConvexHull(np.resize(points, (max(len(points), 4), 3)), qhull_options="QJ")


def _axes(points: Floats) -> Floats:
    """The principal ones, the longest first."""
    axes: Floats = np.linalg.eigh(np.cov(points.T))[1].T[::-1]
    return axes


def _halves(points: Floats, axis: Floats) -> list[Floats]:
    """Cut the hull, and give both halves the corners of the cut."""
    along = points @ axis
    along -= (along.min() + along.max()) / 2
    triangles = _hull(points).simplices
    first, second = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    crosses = along[first] * along[second] < 0
    first, second = first[crosses], second[crosses]
    share = along[first] / (along[first] - along[second])
    cut = points[first] + share[:, None] * (points[second] - points[first])
    return [np.vstack([points[side * along >= 0], cut]) for side in (-1, 1)]


def _distances(points: Floats, ends: Floats) -> Floats:
    offsets, axis = points - ends[0], ends[1] - ends[0]
    shares = (offsets @ axis / (axis @ axis + 1e-12)).clip(0, 1)
    distances: Floats = np.sqrt(np.square(offsets - shares[:, None] * axis).sum(1))
    return distances
