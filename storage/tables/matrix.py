"""A table as a matrix of samples by features. Whatever is left out is counted and named."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coversweep.storage.tables.numbers import Numbers
from coversweep.storage.tables.table import Table, looks_like_ids
from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.errors import InputError, some
from coversweep.tasks.notes import note


class Matrix(NamedTuple):
    values: Floats
    places: Ints  # each sample's row in the table, or its column
    id_column: int | None


def as_matrix(
    table: Table,
    samples: str | None = None,
    columns: Sequence[str] | None = None,
    *,
    skip_column: int | None = None,
    skip_row: int | None = None,
) -> Matrix:
    """Samples are in rows unless `samples` says otherwise or the file is a GEO series matrix."""
    if samples not in (None, "rows", "columns"):
        raise InputError(f'samples is "rows" or "columns", not {samples!r}.')
    id_column, chosen = _ids_and_features(table, columns, skip_column)
    if not chosen:
        raise InputError(f"{table.title} has no column of numbers. Separate its cells with commas, semicolons or tabs.")
    numbers = table.numbers(chosen)
    kept, wanted = numbers.complete, np.arange(table.height) != skip_row
    if len(left_out := np.flatnonzero(~kept & wanted)):
        examples = _examples(table, chosen, numbers, id_column, left_out[:5])
        if not kept.any():
            raise InputError(
                f"{table.title}: every row lacks a number somewhere, as in {examples}. List the columns to use."
            )
        note(
            f"{table.title}: left out {len(left_out):,} of {table.height:,} rows that lack a number, such as "
            f"{examples}."
        )
    kept &= wanted
    if (samples or ("columns" if table.is_geo else "rows")) == "rows":
        return Matrix(numbers.values[kept], np.flatnonzero(kept), id_column)
    return Matrix(np.ascontiguousarray(numbers.values[kept].T), np.array(chosen), id_column)


def _ids_and_features(table: Table, listed: Sequence[str] | None, skipped: int | None) -> tuple[int | None, list[int]]:
    """The column of ids, if the first is one; and the listed columns, or else all the others that hold numbers."""
    found, numeric = table.survey()
    filled = (~np.isnan(found.values) | found.is_text).any(axis=0)
    first = int(filled.argmax())
    counts_up = table.height > 3 and (np.diff(found.values[:, first]) == 1).all() and found.values[0, first] in (0, 1)
    has_ids = not numeric[first] or ((counts_up or looks_like_ids(table, first)) and numeric.sum() > 1)
    id_column = first if has_ids and first != skipped else None
    if listed is not None:
        return id_column, chosen_columns(table, listed)
    wanted = [column for column in np.flatnonzero(filled).tolist() if column not in (skipped, id_column)]
    if others := [table.names[column] for column in wanted if not numeric[column]]:
        note(f"{table.title}: left out columns that are not numbers: {some(others)}.")
    if id_column is not None and numeric[id_column]:
        note(f"{table.title}: took the column {table.names[id_column]!r} for ids. To use it, list the columns.")
    return id_column, [column for column in wanted if numeric[column]]


def _examples(table: Table, columns: list[int], numbers: Numbers, id_column: int | None, rows: Ints) -> str:
    names = [f"row {row}" for row in rows] if id_column is None else table.text(id_column, rows)
    reasons = (why_incomplete(table, columns, numbers, row) for row in rows.tolist())
    return "; ".join(f"{name} ({reason})" for name, reason in zip(names, reasons, strict=True))


def chosen_columns(table: Table, names: Sequence[str]) -> list[int]:
    chosen = [table.column(name) for name in names]
    for column in (column for column in set(chosen) if chosen.count(column) > 1):
        raise InputError(f"The column {table.names[column]!r} is listed twice. Remove one.")
    return chosen


def why_incomplete(table: Table, columns: list[int], numbers: Numbers, row: int) -> str:
    if np.isnan(numbers.values[row]).all() and numbers.is_text[row].sum() > 1:
        return "it holds no number, like a second header"
    if numbers.is_text[row].any():
        column = columns[numbers.is_text[row].argmax()]
        return f"{table.names[column]} is {table.text(column, np.array([row]))[0]!r}, not a number"
    return f"{table.names[columns[np.isnan(numbers.values[row]).argmax()]]} is missing"
