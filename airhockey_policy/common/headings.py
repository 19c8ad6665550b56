"""A CSV file's headings and units, in the forms that people give them."""

from __future__ import annotations

import re
from collections.abc import Sequence

_SI_UNITS = ("", "m", "m/s", "rad/s")
_LENGTH = "mm|cm|m|km|in|ft|px|pixels?|met(?:er|re)s?"
_ANGLE = "rad|deg|°"
_UNIT = re.compile(
    rf"({_LENGTH}|{_ANGLE})(?:(?:[/_ ]|[_ ]?per[_ ]?|p)?(s|sec|h|ms)|[ ·*]?(s)\^?[-\u2212]1)?"
    "|rpm|mph|s|sec|seconds?"
)
_BRACKETS = re.compile(r"[(\[]")
_LONGEST = 200


def heading(cell: str) -> tuple[str, str]:
    """Split "VX (m/s)", "vx_m_s" or "vx / m/s" into the name, without separators, and the unit."""
    text, stated = cell[:_LONGEST].lower().lstrip("# "), ""
    if text.endswith((")", "]")) and _BRACKETS.search(text):
        text, stated = _BRACKETS.split(text[:-1], maxsplit=1)
    elif gap := next((g for g in re.finditer(r"[\s_/]+", text) if unit(text[g.end() :])), None):
        text, stated = text[: gap.start()], text[gap.end() :]
    return re.sub(r"[\s_-]", "", text), unit(stated) or stated.strip()


def unit(text: str) -> str:
    """Return the usual spelling of a unit, or nothing for any other text."""
    match = _UNIT.fullmatch(text[:_LONGEST].lower().strip("()[]# "))
    if not match or not match[1]:
        return re.sub("^sec.*", "s", match[0]) if match else ""
    base, time = re.sub("^met.*", "m", match[1]), (match[2] or match[3] or "").replace("sec", "s")
    return f"{base}/{time}" if time else base


def locate(header: Sequence[str], names: Sequence[str], any_unit: Sequence[str]) -> dict[str, int]:
    """Return the column of each of `names` that is there."""
    wanted = {heading(name)[0]: name for name in names}
    columns: dict[str, int] = {}
    # Beside a plain `x`, a column `x_mm` is the user's own.
    plain = {re.sub(r"[\s_#-]", "", _BRACKETS.split(cell.lower())[0]) for cell in header}
    for column, cell in enumerate(header):
        key, stated = heading(cell)
        if key not in wanted or (stated and key in plain and not _BRACKETS.search(cell)):
            continue
        if wanted[key] in columns:
            raise ValueError(f"the column {wanted[key]} appears twice")
        if wanted[key] not in any_unit:
            require_si(wanted[key], stated, cell)
        columns[wanted[key]] = column
    return columns


def require_si(name: str, stated: str, cell: str = "") -> None:
    """A `name` that ends in its unit, such as `t_s`, takes no other. `cell` is its heading."""
    column, own = cell or name, heading(name)[1]
    if own and stated not in ("", own):
        raise ValueError(f"the column {column!r} is not in {own}: convert it, and call it {name}")
    if not own and stated not in _SI_UNITS:
        raise ValueError(f"the column {column!r} is in {stated}, expected SI (m, m/s, rad/s)")
