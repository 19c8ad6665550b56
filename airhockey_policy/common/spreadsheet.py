"""Numeric columns from a CSV file, as people and spreadsheets save one."""

from __future__ import annotations

import csv
import logging
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import read_text
from airhockey_policy.common.headings import heading, locate, require_si, unit

MAX_ROWS = 100_000
BYTES_PER_ROW = 200
# A spreadsheet may save all of its 1,048,576 rows and 16,384 columns, empty as they are.
MAX_LINES = 1_100_000
MAX_LINE_LENGTH = 50_000
_HEADER_SEARCH_ROWS = 50
# So many rows show whether a # begins a label or a comment.
_OPENING_ROWS = 10_000
_DELIMITERS = ",;\t| "
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PADDING = " \t\r\n\u200b\ufeff\x1a"
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
# A spreadsheet's errors, such as #N/A, #DIV/0! and ####, stand for a value and are no comments.
_COMMENT = re.compile(r"#(?![A-ZÀ-Ý¡¿/0#_]+[!?]?$)")
_NO_VALUE = {"", "nan", "na", "n/a"}
_LABELS = {"", "id", "index", "n", "no", "no.", "nr", "number", "point", "row", "shot"}

_Line = tuple[int, list[str]]


class Row(NamedTuple):
    line: int
    values: dict[str, float]


class Layout(NamedTuple):
    """The columns of one kind of file, which may have `BYTES_PER_ROW` for each of `max_rows`.

    A stated unit must be an SI one, unless its column is in `any_unit`. The columns in
    `may_be_empty` can be left so, or say NaN. With `allows_others`, further columns are expected.
    """

    required: Sequence[str]
    optional: Sequence[str] = ()
    any_unit: Sequence[str] = ()
    may_be_empty: Sequence[str] = ()
    allows_others: bool = False
    max_rows: int = MAX_ROWS


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), any_unit: Sequence[str] = ()
) -> list[Row]:
    """Return all that `each_row` yields."""
    return list(each_row(path, Layout(required, optional, any_unit)))


def each_row(path: Path, layout: Layout) -> Iterator[Row]:
    """Yield the named columns of each row. Titles, comments, text and empty rows are skipped.

    Any numbers that are left out are named in a logged warning.
    """
    required, count, unread = layout.required, 0, set[int]()
    wanted = [*required, *layout.optional]
    with _blaming(path):
        text = read_text(path, BYTES_PER_ROW * layout.max_rows)
        missing, before, header, rest = _find_header(text, required)
        if missing:
            raise ValueError(
                f"no column {', '.join(missing)}; expected a header {','.join(required)}"
            )
        columns = locate(header, wanted, layout.any_unit)
        others = [] if layout.allows_others else _other_columns(header, columns)
        skipped = [number for number, cells in before if _is_data(cells, columns, required)]
        lines = _after_units((line for line in rest if line[1] != header), columns, layout)
        for number, cells in _without_comments(lines, columns, required, skipped):
            if (count := count + 1) > layout.max_rows:
                raise ValueError(f"more than the limit of {layout.max_rows} rows")
            if others:
                unread.update(c for c in others if cells[c:] and _plain(cells[c]))
            yield _row(number, cells, len(header), columns, layout)
    if not count:
        raise AirHockeyError(f"{path}: no rows under the header {','.join(required)}")
    for kind, names in (("line", skipped), ("column", [header[c] for c in sorted(unread)])):
        if names:
            logging.getLogger(__name__).warning(
                f"{path}: left out the numbers in {kind} {', '.join(map(repr, names)):.200}. "
                f"It reads the rows under {','.join(wanted)} that are no comment"
            )


def nearest_layout(path: Path, layouts: Sequence[Layout]) -> Layout:
    """Return the first layout that the header has whole, or else of which it has the most."""
    with _blaming(path):
        text = read_text(path, BYTES_PER_ROW * max(layout.max_rows for layout in layouts))
        lacks = [len(_find_header(text, layout.required)[0]) for layout in layouts]
    if 0 in lacks:
        return layouts[lacks.index(0)]
    return max(zip(layouts, lacks, strict=True), key=lambda n: len(n[0].required) - n[1])[0]


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, csv.Error) as error:
        raise AirHockeyError(f"{path}: {error}") from None


def _lines(text: str) -> Iterator[str]:
    for number, match in enumerate(_LINE.finditer(text), 1):
        if number > MAX_LINES:
            raise ValueError(f"more than the limit of {MAX_LINES} lines")
        if len(line := match[0]) > MAX_LINE_LENGTH:
            raise ValueError(f"line {number} is over the limit of {MAX_LINE_LENGTH} characters")
        yield line


def _split(text: str, delimiter: str) -> Iterator[_Line]:
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
    for row in filter(any, reader):
        cells = [unicodedata.normalize("NFKC", cell).strip(_PADDING) for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _find_header(
    text: str, required: Sequence[str]
) -> tuple[list[str], list[_Line], list[str], Iterator[_Line]]:
    """Return the missing columns, the lines before the header, the header, and those after it."""
    missing = list(required)
    for delimiter in _DELIMITERS:
        lines, before = _split(text, delimiter), list[_Line]()
        for number, cells in islice(lines, _HEADER_SEARCH_ROWS):
            names = {heading(cell)[0] for cell in set(cells)}
            absent = [name for name in required if heading(name)[0] not in names]
            if not absent:
                return [], before, cells, lines
            missing, before = min(missing, absent, key=len), [*before, (number, cells)]
    return missing, [], [], iter(())


def _after_units(
    lines: Iterator[_Line], columns: dict[str, int], layout: Layout
) -> Iterator[_Line]:
    first = list(islice(lines, 1))
    if not first or not _is_units(cells := first[0][1], [columns[n] for n in layout.required]):
        return chain(first, lines)
    for name, column in columns.items():
        if name not in layout.any_unit and cells[column:]:
            require_si(name, unit(cells[column]))
    return lines


def _is_units(cells: list[str], columns: Sequence[int]) -> bool:
    stated = [cells[column] for column in columns if cells[column:] and cells[column]]
    return bool(stated) and all(unit(cell) or cell.strip("()[]") == "-" for cell in stated)


def _without_comments(
    lines: Iterator[_Line], columns: dict[str, int], required: Sequence[str], skipped: list[int]
) -> Iterator[_Line]:
    """Where most rows have a label such as #1, a # does not make a row of numbers a comment.

    The lines of comments that hold a row's numbers are added to `skipped`.
    """
    opening = list(islice(lines, _OPENING_ROWS))
    marks = [bool(_COMMENT.match(c[0])) for _, c in opening if _is_data(c, columns, required)]
    labelled = 0 not in columns.values() and (not marks or 2 * sum(marks) > len(marks))
    for number, cells in chain(opening, lines):
        if _COMMENT.match(cells[0]):
            is_data = _is_data(cells, columns, required)
            if not (labelled and (is_data or re.fullmatch(r"#\d+", cells[0]))):
                skipped += [number] * is_data
                continue
        yield number, cells


def _is_data(cells: list[str], columns: dict[str, int], required: Sequence[str]) -> bool:
    places = [columns[name] for name in required]
    return max(places) < len(cells) and all(_plain(cells[p].lstrip("# ")) for p in places)


def _other_columns(header: list[str], columns: dict[str, int]) -> list[int]:
    named = (c for c, name in enumerate(header) if heading(name)[0] not in _LABELS)
    return [column for column in named if column not in columns.values()]


def _row(line: int, cells: list[str], width: int, columns: dict[str, int], layout: Layout) -> Row:
    if any(cells[width:]):
        raise ValueError(
            f"line {line} has {len(cells)} values under {width} headings; "
            "with decimal commas, separate the columns with semicolons"
        )
    values = {}
    for name, column in columns.items():
        cell = cells[column] if column < len(cells) else ""
        if math.isfinite(value := _number(cell)):
            values[name] = value
        elif not (
            cell.lower() in _NO_VALUE
            if name in layout.may_be_empty
            else not cell and name in layout.optional
        ):
            raise ValueError(f"line {line}: {name} is {cell[:40]!r}, expected a number")
    return Row(line, values)


def _number(cell: str) -> float:
    """Return NaN for anything else. Python's own forms come first, as they are the fastest."""
    try:
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        return float(_plain(cell) or math.nan)


def _plain(cell: str) -> str:
    """Return a number as Python reads it, or nothing."""
    text = cell.lstrip("'").replace("\u2212", "-").replace(",", ".")
    return text if _NUMBER.fullmatch(text) else ""
