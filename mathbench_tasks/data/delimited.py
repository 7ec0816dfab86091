"""CSV and its kin: finding the header and the separator, and noticing a quote that has swallowed rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from mathbench_tasks.data.rows import Column, Row, column_key, missing_columns
from mathbench_tasks.errors import DataError

LINE_LIMIT = 256 << 20
_SEPARATORS = ",;\t|"
_END = "\0"
_QUOTING = 'Put the whole cell in quotes, and write each quote inside it as ""'
_BRACKETED = re.compile(r"\$[^$]*\$|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")


def delimited_rows(
    path: Path, head: Sequence[str], rest: Iterable[str], columns: Sequence[Column], *, published: bool
) -> Iterator[Row]:
    """The header is among the lines of `head`."""
    csv.field_size_limit(LINE_LIMIT)
    index, separator, names = _find_header(path, head, columns)
    width = max(position for position, name in enumerate(names, 1) if name)
    # A quote that never closes swallows the rest of the file, and this last line with it.
    parsed, written = tee(chain(head[index + 1 :], rest, [_END]))
    reader = csv.reader(parsed, delimiter=separator, skipinitialspace=f"{separator} " in head[index])
    lines_read = number = 0
    for cells in reader:
        lines = list(islice(written, reader.line_num - lines_read))
        first_line, lines_read = index + 2 + lines_read, reader.line_num
        if cells == [_END] or not any(cell.strip() for cell in cells) or _repeats_header(cells, names):
            continue
        number += 1
        values = {name: cell for name, cell in zip(names, chain(cells, [""] * len(names)), strict=False) if name}
        row = Row(path, f"row {number} (line {first_line})", values, separator=separator)
        if cells[-1].endswith(_END):
            fault = "a quote that never closes"
        elif len(cells) < width or any(cell.strip() for cell in cells[width:]):
            fault = f"{len(cells)} cells under {width} columns, so its columns are shifted (a missing quote?)"
        else:
            fault = "" if published else _stray_quote(lines, reader.dialect) or _swallowed(row, lines, separator, width)
        yield replace(row, misshapen=fault) if fault else row


def _find_header(path: Path, lines: Sequence[str], columns: Sequence[Column]) -> tuple[int, str, list[str]]:
    """The line, separator and names that hold most of `columns`. Whatever is above is a title."""
    candidates = [
        (index, separator, [name.strip() if column_key(name) else "" for name in names])
        for index, line in enumerate(lines)
        for separator in _SEPARATORS
        for names in csv.reader([line], delimiter=separator, skipinitialspace=True)
        if any(map(column_key, names))
    ]
    if not candidates:
        raise DataError(f"{path} has no rows.")

    def rank(candidate: tuple[int, str, list[str]]) -> tuple[int, bool, int, int]:
        named = list(filter(None, candidate[2]))
        return len(missing_columns(columns, named)), len(named) < 2, candidate[0], -len(named)

    index, separator, names = min(candidates, key=rank)
    if missing := missing_columns(columns, names):
        found = ", ".join(name[:40] for name in names if name)
        raise DataError(f'{path}, line {index + 1}: no "{missing[0]}" column. Columns found: {found}.')
    keys = [column_key(name) for name in names]
    if repeated := [name for name in names if name and keys.count(column_key(name)) > 1]:
        raise DataError(f'{path}, line {index + 1}: the column "{repeated[0]}" is there twice.')
    return index, separator, names


def _repeats_header(cells: Sequence[str], names: Sequence[str]) -> bool:
    return len(cells) == len(names) and all(column_key(a) == column_key(b) for a, b in zip(cells, names, strict=True))


def _stray_quote(lines: Sequence[str], dialect: Any) -> str:
    """A quote that closes in the middle of a cell. That is how a later row's quote ends one that was left open."""
    unpadded = (re.sub(rf'" +(?={re.escape(dialect.delimiter)}|$)', '"', line) for line in lines)
    try:
        next(csv.reader(unpadded, dialect, strict=True))
    except csv.Error:
        if len(lines) == 1:
            return f"a quote that closes before its cell ends. {_QUOTING}"
        return f"an unclosed quote, which runs on over {len(lines) - 1} more lines. {_QUOTING}"
    return ""


def _swallowed(row: Row, lines: Sequence[str], separator: str, width: int) -> str:
    """A cell of several lines, each of which would be a whole row. That is valid CSV, so doubt only warns."""
    if len(lines) == 1 or width == 1:
        return ""
    bare = re.compile(r",(?! )" if separator == "," else re.escape(separator))
    records = [bare.split(_BRACKETED.sub("_", line).rstrip("\n")) for line in lines if line.strip()]
    if len(records) == 1 or any(len(cells) != width for cells in records):
        return ""
    fault = f"a quoted cell whose {len(records)} lines each look like a row of their own (an unclosed quote?)"
    ids = {re.sub(r"\d+", "0", cells[0]) for cells in records}
    if len(ids) == 1 or (separator == "\t" and all(cell.strip(' "') for cells in records for cell in cells)):
        return f"{fault}. Close the quote, or save the file as JSONL"
    if all(re.fullmatch(r"[ -~]{1,16}", cells[-1]) for cells in records):  # each line ends as if in an answer
        row.warn(f"{fault}. It is read as one row")
    return ""
