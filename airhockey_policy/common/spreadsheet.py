"""Numeric columns from a CSV file, as people and spreadsheets save one."""

from __future__ import annotations

import csv
import io
import logging
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_text
from airhockey_policy.common.headings import heading, locate, require_si, unit

MAX_BYTES = 20 * MEGABYTE
MAX_ROWS = 100_000
# A spreadsheet may save all of its 1,048,576 rows and 16,384 columns, empty as they are.
MAX_LINES = 1_100_000
MAX_LINE_LENGTH = 50_000
_HEADER_SEARCH_ROWS = 50
_DELIMITERS = ",;\t| "
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
# A spreadsheet's errors, such as #N/A, #DIV/0! and ####, stand for a value and are no comments.
_COMMENT = re.compile(r"#(?![A-ZÀ-Ý¡¿/0#_]+[!?]?$)")
_LABELS = {"", "id", "index", "n", "no", "no.", "nr", "number", "point", "row", "shot"}

_Line = tuple[int, list[str]]


class Row(NamedTuple):
    line: int
    values: dict[str, float]


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), any_unit: Sequence[str] = ()
) -> list[Row]:
    """Return the named columns of each row. Titles, comments, text and empty rows are skipped.

    Any numbers that are left out are named in a logged warning. A stated unit must be an SI one,
    unless its column is in `any_unit`.
    """
    try:
        before, header, rest = _find_header(_limited(read_text(path, MAX_BYTES)), required)
        columns = locate(header, [*required, *optional], any_unit)
        lines = list(islice((line for line in rest if line[1] != header), 2 * MAX_ROWS))
        if lines and _is_units(lines[0][1], [columns[name] for name in required]):
            stated = lines.pop(0)[1] + [""] * len(header)
            for name in columns.keys() - any_unit:
                require_si(name, unit(stated[columns[name]]))
        lines, comments = _without_comments(lines, columns, required)
        if len(lines) > MAX_ROWS or next(rest, None):
            raise ValueError(f"more than the limit of {MAX_ROWS} rows")
        rows = [_row(*line, len(header), columns, required) for line in lines]
    except (ValueError, csv.Error) as error:
        raise AirHockeyError(f"{path}: {error}") from None
    if not rows:
        raise AirHockeyError(f"{path}: no rows under the header {','.join(required)}")
    skipped = [str(n) for n, cells in before + comments if _is_data(cells, columns, required)]
    unread = [repr(header[column]) for column in _unread(header, lines, columns)]
    for kind, names in (("line", skipped), ("column", unread)):
        if names:
            logging.getLogger(__name__).warning(
                f"{path}: left out the numbers in {kind} {', '.join(names):.200}. "
                f"It reads the rows under {','.join([*required, *optional])} that are no comment"
            )
    return rows


def _limited(text: str) -> str:
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES:
        raise ValueError(f"more than the limit of {MAX_LINES} lines")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"line {number} is over the limit of {MAX_LINE_LENGTH} characters")
    return text


def _split(text: str, delimiter: str) -> Iterator[_Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    for row in filter(any, reader):
        cells = [unicodedata.normalize("NFKC", cell).strip(" \t\n\u200b\ufeff\x1a") for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _find_header(
    text: str, required: Sequence[str]
) -> tuple[list[_Line], list[str], Iterator[_Line]]:
    """Return the lines before the header, the header, and those after it."""
    missing = list(required)
    for delimiter in _DELIMITERS:
        lines, before = _split(text, delimiter), list[_Line]()
        for number, cells in islice(lines, _HEADER_SEARCH_ROWS):
            names = {heading(cell)[0] for cell in set(cells)}
            absent = [name for name in required if heading(name)[0] not in names]
            if not absent:
                return before, cells, lines
            missing, before = min(missing, absent, key=len), [*before, (number, cells)]
    raise ValueError(f"no column {', '.join(missing)}; expected a header {','.join(required)}")


def _is_units(cells: list[str], columns: Sequence[int]) -> bool:
    stated = [cells[column] for column in columns if cells[column:] and cells[column]]
    return bool(stated) and all(unit(cell) or cell.strip("()[]") == "-" for cell in stated)


def _without_comments(
    lines: list[_Line], columns: dict[str, int], required: Sequence[str]
) -> tuple[list[_Line], list[_Line]]:
    """Where most rows have a label such as #1, a # does not make a row of numbers a comment."""
    data = {number for number, cells in lines if _is_data(cells, columns, required)}
    marked = {number for number, cells in lines if _COMMENT.match(cells[0])}
    if 0 not in columns.values() and (not data or 2 * len(data & marked) > len(data)):
        marked -= {n for n, cells in lines if n in data or re.fullmatch(r"#\d+", cells[0])}
    return [x for x in lines if x[0] not in marked], [x for x in lines if x[0] in marked]


def _is_data(cells: list[str], columns: dict[str, int], required: Sequence[str]) -> bool:
    places = [columns[name] for name in required]
    return max(places) < len(cells) and all(_plain(cells[p].lstrip("# ")) for p in places)


def _unread(header: list[str], lines: list[_Line], columns: dict[str, int]) -> list[int]:
    others = [c for c, name in enumerate(header) if heading(name)[0] not in _LABELS]
    others = [c for c in others if c not in columns.values()]
    filled = (c for _, cells in lines for c, cell in enumerate(cells) if cell and _plain(cell))
    return sorted(set(filled) & set(others)) if others else []


def _row(
    line: int, cells: list[str], width: int, columns: dict[str, int], required: Sequence[str]
) -> Row:
    if any(cells[width:]):
        raise ValueError(
            f"line {line} has {len(cells)} values under {width} headings; "
            "with decimal commas, separate the columns with semicolons"
        )
    values = {}
    for name, column in columns.items():
        cell = cells[column] if column < len(cells) else ""
        if cell or name in required:
            values[name] = float(_plain(cell) or math.nan)
            if not math.isfinite(values[name]):
                raise ValueError(f"line {line}: {name} is {cell[:40]!r}, expected a number")
    return Row(line, values)


def _plain(cell: str) -> str:
    """Return a number as Python reads it, or nothing."""
    text = cell.lstrip("'").replace("\u2212", "-").replace(",", ".")
    return text if _NUMBER.fullmatch(text) else ""
