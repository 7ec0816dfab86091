"""A benchmark's rows, checked and with its errata applied."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mathbench_tasks.data.rows import Row
from mathbench_tasks.data.tables import read_table
from mathbench_tasks.errors import DataError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Erratum:
    """A fault in a published row. It is known by id and faulty value, so a re-saved copy is mended too."""

    id: str
    column: str
    published: str
    why: str
    correction: Callable[[Row], Mapping[str, str]]


@dataclass(frozen=True)
class Schema:
    id_column: str
    columns: tuple[str, ...]
    """Those that must be there, besides the id."""
    errata: tuple[Erratum, ...] = ()


def checked_rows(
    path: Path, schema: Schema, *, errata: bool, count: int | None
) -> Iterator[tuple[Row, Erratum | None]]:
    """Each row with the erratum applied to it, if any. `count` is how many there must be."""
    places: dict[str, str] = {}
    for row in read_table(path, (schema.id_column, *schema.columns), published=count is not None, misshapen=True):
        erratum = _erratum(row, schema.id_column, schema.errata)
        if row.misshapen and not erratum:
            raise row.error(f'"{row.optional(schema.id_column)[:40]}" has {row.misshapen}')
        claim_id(row.label(schema.id_column), row, places)
        if erratum and errata:
            log.info("Erratum applied to %s: %s.", erratum.id, erratum.why)
            yield row.changed(erratum.correction(row)), erratum
        else:
            yield row, None
    if count is not None and len(places) != count:
        raise DataError(f"{path} has {len(places)} rows, but the published data has {count}.")


def claim_id(row_id: str, row: Row, places: dict[str, str]) -> None:
    """Add the id to `places`, which says where each one was seen."""
    if row_id in places:
        raise row.error(f'duplicate id "{row_id}", first seen in {places[row_id]}')
    places[row_id] = row.place


def _erratum(row: Row, id_column: str, errata: Sequence[Erratum]) -> Erratum | None:
    for erratum in errata:
        if row.optional(id_column).strip() == erratum.id and row.optional(erratum.column).strip() == erratum.published:
            return erratum
    return None
