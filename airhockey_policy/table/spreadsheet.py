"""Numeric columns from a CSV file, as people and spreadsheets save one."""

from __future__ import annotations

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from airhockey_policy.errors import AirHockeyError
from airhockey_policy.files import MEGABYTE, read_text

MAX_BYTES = 20 * MEGABYTE
MAX_ROWS = 100_000
_HEADER_SEARCH_ROWS = 50
_DELIMITERS = ",;\t| "
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_HEADING = re.compile(r"[#\s]*(.*?)\s*(?:[(\[](.*)[)\]])?", re.DOTALL)
# A spreadsheet's errors, such as #N/A, #DIV/0! and ####, stand for a value and are no comments.
_COMMENT = re.compile(r"#(?![A-ZÀ-Ý¡¿/0#_]+[!?]?$)")
_SI_UNITS = ("", "m", "m/s", "rad/s")

_Lines = Iterator[tuple[int, list[str]]]


class Row(NamedTuple):
    line: int
    values: dict[str, float]


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), any_unit: Sequence[str] = ()
) -> list[Row]:
    """Return the named columns of each row. Other columns, titles and empty rows are skipped.

    A heading that states a unit must state an SI one, unless its column is in `any_unit`.
    """
    try:
        header, lines = _find_header(read_text(path, MAX_BYTES), required)
        columns = _locate(header, [*required, *optional], any_unit)
        rows: list[Row] = []
        for line, cells in lines:
            if cells == header or _COMMENT.match(cells[0]):
                continue
            if len(rows) == MAX_ROWS:
                raise ValueError(f"more than the limit of {MAX_ROWS} rows")
            if any(cells[len(header) :]):
                raise ValueError(
                    f"line {line} has {len(cells)} values under {len(header)} headings; "
                    "with decimal commas, separate the columns with semicolons"
                )
            cells += [""] * (len(header) - len(cells))
            values = {
                name: _number(cells[column], name, line)
                for name, column in columns.items()
                if cells[column] or name in required
            }
            rows.append(Row(line, values))
    except (ValueError, csv.Error) as error:
        raise AirHockeyError(f"{path}: {error}") from None
    if not rows:
        raise AirHockeyError(f"{path}: no rows under the header {','.join(required)}")
    return rows


def _split(text: str, delimiter: str) -> _Lines:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [unicodedata.normalize("NFKC", cell).strip(" \t\n\u200b\ufeff\x1a") for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _heading(cell: str) -> tuple[str, str]:
    """Split a heading such as "VX (m/s)" into its name and unit."""
    match = _HEADING.fullmatch(cell.lower())
    assert match is not None  # Every part of the pattern is optional.
    return re.sub(r"[\s_-]", "", match[1]), (match[2] or "").strip()


def _find_header(text: str, required: Sequence[str]) -> tuple[list[str], _Lines]:
    missing = list(required)
    for delimiter in _DELIMITERS:
        lines = _split(text, delimiter)
        for _, (_, cells) in zip(range(_HEADER_SEARCH_ROWS), lines, strict=False):
            names = {_heading(cell)[0] for cell in cells}
            absent = [name for name in required if _heading(name)[0] not in names]
            if not absent:
                return cells, lines
            missing = min(missing, absent, key=len)
    raise ValueError(f"no column {', '.join(missing)}; expected a header {','.join(required)}")


def _locate(header: list[str], names: Sequence[str], any_unit: Sequence[str]) -> dict[str, int]:
    wanted = {_heading(name)[0]: name for name in names}
    columns: dict[str, int] = {}
    for column, cell in enumerate(header):
        key, unit = _heading(cell)
        if key not in wanted:
            continue
        if wanted[key] in columns:
            raise ValueError(f"the column {wanted[key]} appears twice")
        if unit not in _SI_UNITS and wanted[key] not in any_unit:
            raise ValueError(f"the column {cell!r} is in {unit}, expected SI (m, m/s, rad/s)")
        columns[wanted[key]] = column
    return columns


def _number(cell: str, name: str, line: int) -> float:
    text = cell.lstrip("'").replace("\u2212", "-").replace(",", ".")
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise ValueError(f"line {line}: {name} is {cell[:40]!r}, expected a number")
    return float(text)
