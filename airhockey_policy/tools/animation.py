"""GIFs from above: a shot beside what the policy sees of it, and a game."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from airhockey_policy.simulation.episodes import Rollout
from airhockey_policy.simulation.games import Moment
from airhockey_policy.table import geometry
from airhockey_policy.table.geometry import CHALLENGE_TABLE, Table
from airhockey_policy.tools import solids

_PANEL = (440, 240)
_TITLE = 28
_FOOTER = 30
# Drawn larger and then reduced, because Pillow does not smooth edges.
_FINE = 3
_PIXELS_PER_METRE = 195
_SLOWDOWN = 3
_PAUSE_MS = 800
_GAME_STRIDE = 2
_TRAIL = 30
_INK = (31, 41, 55)
_PAPER = (255, 255, 255)


def animate(rollouts: Sequence[Rollout], name: str, table: Table) -> bytes:
    """Return a looping GIF at a third of the real speed."""
    frames, durations = [], []
    for rollout in rollouts:
        frames += [_frame(rollout, step, name, table) for step in range(len(rollout.puck))]
        durations += [round(1000 * geometry.PERIOD * _SLOWDOWN)] * len(rollout.actions)
        durations.append(_PAUSE_MS)
    return _gif(frames, durations)


def animate_game(moments: Sequence[Moment], name: str, table: Table) -> bytes:
    """Return a looping GIF at the real speed, from the first puck on."""
    first = next((index for index, moment in enumerate(moments) if moment.puck), 0)
    shown = range(first, len(moments), _GAME_STRIDE)
    frames = [_game_frame(moments[: index + 1][-_TRAIL:], name, table) for index in shown]
    return _gif(frames, [round(1000 * geometry.PERIOD * _GAME_STRIDE)] * len(frames))


def _gif(frames: Sequence[Image.Image], durations: Sequence[int]) -> bytes:
    output = io.BytesIO()
    frames[0].save(
        output, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )
    return output.getvalue()


class _Panel:
    def __init__(
        self, draw: ImageDraw.ImageDraw, column: int, title: str, dark: bool, table: Table
    ) -> None:
        self._draw = draw
        self._scale = _PIXELS_PER_METRE * min(table.stretch(CHALLENGE_TABLE))
        self._origin = np.array([(column + 0.5) * _PANEL[0], _TITLE + _PANEL[1] / 2])
        _write(draw, (self._origin[0], _TITLE / 2 + 3), title, 16, _INK)
        for shape in solids.table_shapes(dark, table):
            centre, half = np.array(shape.centre)[:2], np.array(shape.size[:2]) * (0.5, -0.5)
            draw.rectangle([*self._pixel(centre - half), *self._pixel(centre + half)], shape.colour)
        for line in solids.markings(table) * (not dark):
            pixels = [value for point in line.points for value in self._pixel(point)]
            draw.line(pixels, line.colour, round(line.width * self._scale * _FINE), "curve")

    def disc(self, centre: Sequence[float], radius: float, colour: solids.Colour) -> None:
        (x, y), size = self._pixel(centre), radius * self._scale * _FINE
        self._draw.ellipse([x - size, y - size, x + size, y + size], colour)

    def caption(self, text: str) -> None:
        _write(self._draw, tuple(self._origin), text, 30, solids.HIDDEN_PUCK)

    def _pixel(self, point: Sequence[float] | np.ndarray) -> list[float]:
        pixel = _FINE * (self._origin + self._scale * np.array([point[0], -point[1]]))
        return [float(value) for value in pixel]


def _frame(rollout: Rollout, step: int, name: str, table: Table) -> Image.Image:
    size = 2 * _PANEL[0], _TITLE + _PANEL[1] + _FOOTER
    image = Image.new("RGB", (_FINE * size[0], _FINE * size[1]), _PAPER)
    draw, visible = ImageDraw.Draw(image), rollout.visible
    truth = _Panel(draw, 0, "The table", dark=False, table=table)
    seen = _Panel(draw, 1, f"What {name} sees", dark=not visible[step], table=table)
    for index in range(step + 1):
        radius = table.puck_radius if index == step else 0.009
        truth.disc(
            rollout.puck[index], radius, solids.PUCK if visible[index] else solids.HIDDEN_PUCK
        )
        if visible[index]:
            seen.disc(rollout.puck[index], radius, solids.PUCK)
    for panel in (truth, seen):
        panel.disc(rollout.mallet[step], table.mallet_radius, solids.MALLET)
    if not visible[step]:
        seen.caption("BLACKOUT")
    footer = f"Simulated, at 1/{_SLOWDOWN} speed: {step * geometry.PERIOD:.2f} s"
    if step == len(rollout.actions):
        footer += f", {rollout.outcome.value}"
    _write(draw, (_PANEL[0], size[1] - _FOOTER / 2), footer, 14, _INK)
    return image.reduce(_FINE).quantize(64, Image.Quantize.FASTOCTREE)


def _game_frame(recent: Sequence[Moment], name: str, table: Table) -> Image.Image:
    size, now = (_PANEL[0], _TITLE + _PANEL[1] + _FOOTER), recent[-1]
    image = Image.new("RGB", (_FINE * size[0], _FINE * size[1]), _PAPER)
    draw = ImageDraw.Draw(image)
    panel = _Panel(draw, 0, "{} {} : {} opponent".format(name, *now.points), False, table)
    for moment in recent:
        if moment.puck:
            radius = table.puck_radius if moment is now else 0.006
            panel.disc(moment.puck, radius, solids.PUCK if moment.seen else solids.HIDDEN_PUCK)
    panel.disc(now.ours, table.mallet_radius, solids.MALLET)
    panel.disc(now.theirs, table.mallet_radius, solids.OPPONENT)
    footer = f"Simulated. Blue: {now.activity.text}"
    _write(draw, (_PANEL[0] / 2, size[1] - _FOOTER / 2), footer, 14, _INK)
    return image.reduce(_FINE).quantize(64, Image.Quantize.FASTOCTREE)


def _write(
    draw: ImageDraw.ImageDraw, at: Sequence[float], text: str, size: int, colour: solids.Colour
) -> None:
    font = ImageFont.load_default(_FINE * size)
    draw.text((_FINE * at[0], _FINE * at[1]), text, colour, font, anchor="mm")
