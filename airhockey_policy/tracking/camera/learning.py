"""Learning the empty table and the puck's look from pictures in which the puck moves."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from airhockey_policy.tracking.camera.backdrop import Backdrop
from airhockey_policy.tracking.camera.detector import CONVINCING, PuckFinder, Sighting
from airhockey_policy.tracking.camera.images import Pixels
from airhockey_policy.tracking.camera.plan import CELLS_PER_RADIUS, Plan
from airhockey_policy.tracking.camera.settings import BRIGHT, COLOUR, DARK, CameraSettings, Look
from airhockey_policy.tracking.camera.strength import Strength, disc

_HUE_STEP = 30  # degrees
_FIRST_TOLERANCE = 25.0  # degrees
_FIRST_EDGE = 0.3
# The puck's size may be a quarter off the setup's while it is being learned.
_LENIENT = 0.8
# Of the setup's radius. Any larger, and a mallet could pass for it.
_LARGEST = 1.15
# In places where it fits perfectly. With less, the puck has not moved.
_LEAST_PLACES = 2.2
# A colour tells the puck from shadows and the arm, so it is taken even if grey does a little more.
_WORTH_OF_GREY = 0.6
_NARROWEST_TOLERANCE = 14.0  # degrees
_WIDEST_TOLERANCE = 30.0  # degrees
_EDGE_SHARE = 0.45
_MOST_OF_THE_TABLE = 0.25
_CORE = 0.7  # of the puck's radius
_LEAST_FOR_A_MEDIAN = 5


class Lesson(NamedTuple):
    """`empty` is None if nothing moved. `pucks` has the puck's sighting by the picture's number."""

    look: Look
    empty: Pixels | None
    pucks: dict[int, Sighting]


def looks_to_try(settings: CameraSettings, in_colour: bool) -> list[Look]:
    """Red comes first, so that it wins a tie."""
    first = Look(
        hue_tolerance=_FIRST_TOLERANCE, min_saturation=_FIRST_EDGE, min_contrast=_FIRST_EDGE
    )
    looks = [replace(first, puck_hue=float(hue)) for hue in range(0, 360, _HUE_STEP) if in_colour]
    looks += [replace(first, puck_look=kind) for kind in (DARK, BRIGHT)]
    return list(dict.fromkeys(map(settings.look, looks)))


def worth(look: Look) -> float:
    return 1.0 if look.puck_look == COLOUR else _WORTH_OF_GREY


def median(pictures: Sequence[Pixels]) -> Pixels:
    middle: Pixels = np.sort(np.stack(pictures, -1), kind="stable")[..., len(pictures) // 2].copy()
    return middle


def learn(plan: Plan, pictures: Sequence[Pixels], settings: CameraSettings) -> Lesson | None:
    """Take the look with which a free disc of the puck's size is seen in the most places.

    `pictures` are plans. Returns None if no look shows a puck.
    """
    pictures, in_colour = _in_one_light(plan, pictures), pictures[0].ndim == 3
    looks = looks_to_try(settings, in_colour)
    lesson = _best(plan, pictures, looks, median(pictures))
    if _evidence(plan, lesson) < _LEAST_PLACES:
        # Dark dots are printed on most tables, and only their moving would tell a puck from them.
        looks = [look for look in looks if look.puck_look == COLOUR] or looks
        lesson = _best(plan, pictures, looks, None)
    if not lesson.pucks:
        return None
    empty = lesson.empty
    if empty is not None and len(lesson.pucks) >= _LEAST_FOR_A_MEDIAN:
        # If the puck lay in one place for most of the film, it is not there in these.
        empty = median([pictures[number] for number in lesson.pucks])
    lesson = _tried(plan, pictures, settings.look(_measured(plan, pictures, lesson)), empty)
    if not lesson.pucks:
        return None
    size = min(
        float(np.median([puck.size for puck in _witnesses(plan, lesson).values()])), _LARGEST
    )
    radius = round(plan.view.table.puck_radius * size, 4)
    return lesson._replace(look=replace(lesson.look, puck_radius=radius))


def _in_one_light(plan: Plan, pictures: Sequence[Pixels]) -> list[Pixels]:
    unlit = Backdrop(plan)
    usual = sorted(pictures, key=lambda picture: unlit.colour(picture).sum())[len(pictures) // 2]
    backdrop = Backdrop(plan, usual)
    return [backdrop.relit(picture, backdrop.colour(picture))[0] for picture in pictures]


def _best(
    plan: Plan, pictures: Sequence[Pixels], looks: Sequence[Look], empty: Pixels | None
) -> Lesson:
    # Any speck would stand out in a colour that the whole table nearly has.
    looks = [look for look in looks if _sets_off(plan, pictures[0], look)] or looks
    lessons = (_tried(plan, pictures, look, empty) for look in looks)
    return max(lessons, key=lambda lesson: worth(lesson.look) * _evidence(plan, lesson))


def _sets_off(plan: Plan, picture: Pixels, look: Look) -> bool:
    strength = Strength(look, picture.ndim == 3, CELLS_PER_RADIUS)
    values = strength.of(picture, Backdrop(plan).colour(picture).max())[plan.surface]
    return not strength.by_colour or np.mean(values > strength.edge) < _MOST_OF_THE_TABLE


def _tried(plan: Plan, pictures: Sequence[Pixels], look: Look, empty: Pixels | None) -> Lesson:
    finder, pucks = PuckFinder(plan, look, pictures[0].ndim == 3, empty), {}
    for number, picture in enumerate(pictures):
        best, *others = [*finder.find(picture), Sighting((0, 0), math.inf, 0)]
        # What does not move must be the only one of its kind, as painted spots seldom are.
        alone = best.misfit < CONVINCING and all(other.misfit >= CONVINCING for other in others)
        if alone or (empty is not None and best.misfit < _LENIENT):
            pucks[number] = best
    return Lesson(look, empty, pucks)


def _witnesses(plan: Plan, lesson: Lesson) -> dict[int, Sighting]:
    """Keep the best sighting in each place, so that a hand which rests somewhere counts once.

    Where nothing moves, they all count, or flickering specks would outnumber the puck.
    """
    if lesson.empty is None:
        return lesson.pucks
    side, places = 3 * plan.view.table.puck_radius, dict[tuple[int, int], int]()
    for number, puck in sorted(lesson.pucks.items(), key=lambda item: item[1].misfit):
        places.setdefault((round(puck.point[0] / side), round(puck.point[1] / side)), number)
    return {number: lesson.pucks[number] for number in places.values()}


def _evidence(plan: Plan, lesson: Lesson) -> float:
    """A perfect fit counts as 1."""
    return sum(1 - puck.misfit / _LENIENT for puck in _witnesses(plan, lesson).values())


def _measured(plan: Plan, pictures: Sequence[Pixels], lesson: Lesson) -> Look:
    """Return the look with the hue and the strength that its pucks really have."""
    look, core = lesson.look, disc(_CORE * CELLS_PER_RADIUS) > 0
    backdrop = Backdrop(plan, lesson.empty)
    wide = replace(look, hue_tolerance=2 * _FIRST_TOLERANCE)
    strength = Strength(wide, pictures[0].ndim == 3, CELLS_PER_RADIUS)
    hues, peaks, floors = [], [], []
    for number, puck in _witnesses(plan, lesson).items():
        centre = plan.to_cells(np.array(puck.point)).tolist()
        picture, colour = backdrop.relit(pictures[number], backdrop.colour(pictures[number]))
        whole = strength.of(picture, colour.max())
        values = cv2.getRectSubPix(whole, core.shape, centre)[core]
        peaks.append(np.percentile(values, 70))
        floors.append(np.median(whole[plan.surface][::16]))
        if strength.by_colour:
            patch = cv2.getRectSubPix(picture, core.shape, centre)
            angles = np.radians(2.0 * cv2.cvtColor(patch, cv2.COLOR_BGR2HSV)[..., 0][core])
            hues.append(np.sum(values * np.exp(1j * angles)))
    # The palest are blurred.
    peak, floor = float(np.percentile(peaks, 70)), float(np.median(floors))
    edge = round((floor + _EDGE_SHARE * (peak - floor)) / 255, 3)
    if not strength.by_colour:
        return replace(look, min_contrast=edge)
    hue = cmath.phase(sum(hues))
    spread = np.median(np.abs(np.angle(np.array(hues) * cmath.exp(-1j * hue), deg=True)))
    tolerance = min(_NARROWEST_TOLERANCE + 3 * float(spread), _WIDEST_TOLERANCE)
    return replace(
        look,
        puck_hue=round(math.degrees(hue), 1) % 360,
        hue_tolerance=round(tolerance, 1),
        min_saturation=edge,
    )
