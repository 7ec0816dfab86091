"""Reading CSV, JSON, JSONL and Parquet as people really save them, one row at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mathbench_tasks.data.backslashes import DOUBLE_IT
from mathbench_tasks.data.delimited import LINE_LIMIT, delimited_rows
from mathbench_tasks.data.documents import open_text, parse_json
from mathbench_tasks.data.rows import Column, Row, missing_columns
from mathbench_tasks.errors import DataError

DATA_LIMIT = 1 << 30
RESPONSES_LIMIT = 8 << 30
_HEAD_LINES = 30


def read_table(
    path: Path, columns: Sequence[Column], limit: int = DATA_LIMIT, *, published: bool = False, misshapen: bool = False
) -> Iterator[Row]:
    """The rows of a file that has `columns`. The format is told from the content, not the name.

    A `published` file is pinned, so nobody can mend it, and it is spared the checks for slips of the hand. A row with
    too many or too few cells is an error, unless the caller asks for `misshapen` rows and deals with them itself.
    """
    try:
        empty = True
        for row in _rows(path, columns, limit, published):
            if missing := missing_columns(columns, row.cells):
                raise row.error(f'no "{missing[0]}". Columns found: {", ".join(row.cells)}')
            if row.misshapen and not misshapen:
                raise row.error(row.misshapen)
            empty = False
            yield row
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}.") from error
    if empty:
        raise DataError(f"{path} has no rows.")


def _rows(path: Path, columns: Sequence[Column], limit: int, published: bool) -> Iterator[Row]:
    if (size := path.stat().st_size) > limit:
        raise DataError(f"{path} is {size / 2**30:.1f} GiB, over the size limit of {limit >> 30} GiB.")
    with path.open("rb") as file:
        if (magic := file.read(4)) == b"PAR1":
            return _parquet_rows(path)
    if magic.startswith((b"PK\3\4", b"\x1f\x8b")):
        raise DataError(f"{path} is not text, but a spreadsheet or an archive. Save it as UTF-8 CSV or JSONL.")
    lines = _lines(path)
    head = list(islice(lines, _HEAD_LINES))
    start = "".join(line[:4096] for line in head)
    if re.match(r"\s*\[\s*[{\]]", start):
        array = _json(path, "".join(chain(head, lines)), 1)
        return (_object_row(path, f"row {number}", value, published) for number, value in enumerate(array, 1))
    if re.match(r"\s*\{", start) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return (
            _object_row(path, f"line {number}", _json(path, line.rstrip(), number), published)
            for number, line in enumerate(chain(head, lines), 1)
            if line.strip()
        )
    return delimited_rows(path, head, lines, columns, published=published)


def _lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        number = 0
        try:
            for number, line in enumerate(iter(lambda: file.readline(LINE_LIMIT), ""), 1):
                if len(line) == LINE_LIMIT:
                    raise DataError(f"{path}, line {number}: longer than the limit of {LINE_LIMIT >> 20} MiB.")
                yield line.removeprefix("\ufeff")  # files joined end to end each bring their own
        except UnicodeDecodeError as error:
            number += len(error.object[: error.start + 1].splitlines())
            raise DataError(f"{path}, line {number}: the encoding is not UTF-8. Save the file as UTF-8.") from None


def _json(path: Path, text: str, first_line: int) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        line, advice = first_line + error.lineno - 1, f" {DOUBLE_IT}." if "escape" in error.msg else ""
        raise DataError(f"{path}, line {line}: broken JSON ({error.msg}, column {error.colno}).{advice}") from None
    except ValueError as error:
        place = "" if "\n" in text else f", line {first_line}"
        raise DataError(f"{path}{place}: broken JSON ({error}).") from None


def _object_row(path: Path, place: str, value: Any, published: bool) -> Row:
    if not isinstance(value, dict):
        raise DataError(f"{path}, {place}: expected a JSON object, found {type(value).__name__}.")
    return Row(path, place, value, escaped=not published)


def _parquet_rows(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        batches = ParquetFile(path).iter_batches(batch_size=16)
        for index, value in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches)):
            yield Row(path, f"row {index + 1}", value, index)
    except ArrowException as error:
        raise DataError(f"{path}: a damaged Parquet file ({error}).") from error
