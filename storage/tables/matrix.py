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
    found, numeric = table.survey()
    filled = (~np.isnan(found.values) | found.is_text).any(axis=0)
    first = int(filled.argmax())
    counts_up = table.height > 3 and (np.diff(found.values[:, first]) == 1).all() and found.values[0, first] in (0, 1)
    has_ids = first != skip_column and (
        not numeric[first] or ((counts_up or looks_like_ids(table, first)) and numeric.sum() > 1)
    )
    if columns is not None:
        chosen = chosen_columns(table, columns)
    else:
        wanted = [
            column
            for column in np.flatnonzero(filled).tolist()
            if column != skip_column and not (has_ids and column == first)
        ]
        chosen = [column for column in wanted if numeric[column]]
        if others := [table.names[column] for column in wanted if not numeric[column]]:
            note(f"{table.title}: left out columns that are not numbers: {some(others)}.")
        if has_ids and numeric[first]:
            note(f"{table.title}: took the column {table.names[first]!r} for ids. To use it, list the columns.")
    if not chosen:
        raise InputError(f"{table.title} has no column of numbers. Separate its cells with commas, semicolons or tabs.")
    numbers = table.numbers(chosen)
    kept = numbers.complete
    id_column = first if has_ids else None
    if left_out := [row for row in np.flatnonzero(~kept).tolist() if row != skip_row]:
        names = table.text(first, np.array(left_out[:5])) if has_ids else [f"row {row}" for row in left_out[:5]]
        examples = "; ".join(
            f"{name} ({why_incomplete(table, chosen, numbers, row)})"
            for name, row in zip(names, left_out, strict=False)
        )
        if not kept.any():
            raise InputError(
                f"{table.title}: every row lacks a number somewhere, as in {examples}. List the columns to use."
            )
        note(
            f"{table.title}: left out {len(left_out):,} of {table.height:,} rows that lack a number, such as "
            f"{examples}."
        )
    kept[np.arange(table.height) == skip_row] = False
    if (samples or ("columns" if table.is_geo else "rows")) == "rows":
        return Matrix(numbers.values[kept], np.flatnonzero(kept), id_column)
    return Matrix(np.ascontiguousarray(numbers.values[kept].T), np.array(chosen), id_column)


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
