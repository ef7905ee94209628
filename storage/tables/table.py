"""A table from any file or DataFrame: its column names, and each column as text or as numbers."""

import io
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coversweep.storage.tables import grids
from coversweep.storage.tables.delimited import read_delimited
from coversweep.storage.tables.numbers import Cells, Numbers
from coversweep.storage.text import decode, read_bytes
from coversweep.tasks.arrays import Bools, Floats, Ints
from coversweep.tasks.errors import InputError, suggestion
from coversweep.tasks.notes import note

_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")


@dataclass(frozen=True)
class Reading:
    """What settles a file that could be read in two ways."""

    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal is "." or ",", not {self.decimal!r}.')


@dataclass(frozen=True)
class Table:
    """A cell is a number from the start (`typed` is not NaN), or else is text in `cells`."""

    title: str
    names: list[str]
    height: int
    cells: Cells
    text_columns: Ints  # per column, its place in `cells`, or −1 if it has no text
    typed: Floats | None = None
    is_geo: bool = field(default=False, kw_only=True)

    def column(self, name: Any) -> int:
        """By its name, in any letter case and spacing."""
        for form in (str, folded):
            matches = [at for at, own in enumerate(self.names) if form(own) == form(name)]
            if len(matches) > 1:
                raise InputError(f"{self.title} has {len(matches)} columns named {name!r}. Rename all but one.")
            if matches:
                return matches[0]
        raise InputError(f"{self.title} has no column {name!r}. {suggestion(str(name), self.names)}")

    def head(self, rows: int) -> "Table":
        typed = None if self.typed is None else self.typed[:rows]
        return replace(self, height=min(rows, self.height), cells=self.cells.head(rows), typed=typed)

    def text(self, column: int, rows: Ints | None = None) -> list[str]:
        rows, place = np.arange(self.height) if rows is None else rows, self.text_columns[column]
        texts = (
            pc.utf8_trim_whitespace(self.cells.columns[place].take(rows)).to_pylist()
            if place >= 0
            else [""] * len(rows)
        )
        if self.typed is not None:
            values = self.typed[rows, column]
            for at in np.flatnonzero(~np.isnan(values)).tolist():
                texts[at] = grids.as_text(values.item(at))
        return list(texts)

    def text_series(self, column: int) -> Any:
        """A column of text that needs no mending is not taken apart into Python strings."""
        if (place := self.text_columns[column]) < 0 or not (
            self.typed is None or np.isnan(self.typed[:, column]).all()
        ):
            return pd.Series(self.text(column))
        return pc.utf8_trim_whitespace(self.cells.columns[place]).to_pandas()

    def numbers(self, columns: list[int], strict: bool = True) -> Numbers:
        places = self.text_columns[columns]
        if self.typed is None:
            return self.cells.numbers(places, strict)
        values = self.typed.T[columns].T  # column by column, as they lie in memory
        if (is_text := np.isinf(values)).any():
            values[is_text] = np.nan
        if (places >= 0).any():
            parsed, worded = self.cells.numbers(places[places >= 0], strict)
            is_text.T[places >= 0] |= worded.T
            values.T[places >= 0] = np.fmax(values.T[places >= 0], parsed.T)
        return Numbers(values, is_text)

    def survey(self) -> tuple[Numbers, Bools]:
        """Every column read as leniently as can be, and which hold more numbers than text."""
        parts = [self.numbers(columns, strict=False) for columns in _first_apart(list(range(len(self.names))))]
        values, is_text = (np.vstack([part.T for part in arrays]).T for arrays in zip(*parts, strict=True))
        counts = (~np.isnan(values)).sum(axis=0)
        return Numbers(values, is_text), (counts > 0) & (counts >= is_text.sum(axis=0))


def _first_apart(columns: list[int]) -> list[list[int]]:
    """The first column is so often names that the others are worth trying apart, as plain numbers."""
    return [part for part in (columns[:1], columns[1:]) if part]


def folded(text: Any) -> str:
    return " ".join(str(text).split()).casefold()


def load_table(source: Any, reading: Reading) -> Table:
    """From a path, a DataFrame or an array."""
    is_file = isinstance(source, str | os.PathLike)
    return _without_totals(
        _from_file(Path(source).expanduser(), reading) if is_file else _from_frame(source, "The table", reading)
    )


def _without_totals(table: Table) -> Table:
    """A last row is no entrant if it is named as a total or a mean, and its numbers bear that out."""
    last = np.array([table.height - 1])
    names = [table.text(column, last)[0] for column in np.flatnonzero(table.text_columns >= 0)[:3].tolist()]
    if table.height < 3 or not (found := [name for name in names if folded(name).rstrip(":") in _TOTALS]):
        return table
    values = table.survey()[0].values
    sums, counts = np.nansum(values[:-1], axis=0), np.maximum((~np.isnan(values[:-1])).sum(axis=0), 1)
    agrees = np.isclose(values[-1], sums, rtol=0.01) | np.isclose(values[-1], sums / counts, rtol=0.01)
    if 2 * agrees.sum() <= (~np.isnan(values[-1])).sum():
        return table
    note(f"{table.title}: left out the last row, {found[0]!r}, which sums up the others.")
    return table.head(table.height - 1)


def _from_file(path: Path, reading: Reading) -> Table:
    content = read_bytes(path)
    if content.startswith((b"PAR1", b"\x93NUMPY")):
        try:
            data = (
                pd.read_parquet(io.BytesIO(content))
                if content[0] == ord("P")
                else np.load(io.BytesIO(content), allow_pickle=False)
            )
        except (ValueError, OSError, EOFError) as error:
            raise InputError(f"{path} cannot be read: {error}") from None
        return _from_frame(data, str(path), reading)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grid = grids.spreadsheet(content, path, reading.sheet)
        return _from_frame(pd.DataFrame(grid.rows, columns=grid.header, dtype=object), str(path), reading)
    return _from_text(decode(content, path, reading.encoding), path, reading, floats=reading.decimal != ",")


def _from_text(text: str, path: Path, reading: Reading, floats: bool) -> Table:
    header, columns, delimiter, is_geo = read_delimited(text, path, floats)
    plain = np.array([column.type == pa.float64() for column in columns])
    others = np.flatnonzero(~plain).tolist()
    cells = Cells([columns[at] for at in others], [header[at] for at in others], delimiter, reading.decimal)
    if not plain.any():
        return Table(str(path), header, len(columns[0]), cells, np.arange(len(header)), is_geo=is_geo)
    if cells.has_commas:  # then how to read 1.234 and 1,234 depends on the text of all the columns
        return _from_text(text, path, reading, floats=False)
    typed = np.empty((len(columns[0]), len(columns)), order="F")
    for at, column in enumerate(columns):
        if plain[at]:
            np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks], out=typed[:, at])
        else:
            typed[:, at] = np.nan
    return Table(str(path), header, len(typed), cells, np.where(plain, -1, np.cumsum(~plain) - 1), typed, is_geo=is_geo)


def _from_frame(data: Any, title: str, reading: Reading) -> Table:
    try:
        frame = pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise InputError(f"{title} should be a DataFrame, a 2-D array or a file's path ({error}).") from None
    if frame.empty:
        raise InputError(f"{title} is empty.")
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    names, kinds = [grids.as_text(name) for name in frame.columns], list(frame.dtypes)
    plain = np.array([isinstance(kind, np.dtype) and (kind.kind in "biu" or kind == np.float64) for kind in kinds])
    typed, texts = np.full(frame.shape, np.nan), np.full((len(frame), (~plain).sum()), "", object)
    typed[:, plain] = frame.loc[:, plain].to_numpy(float)
    for place, column in enumerate(np.flatnonzero(~plain)):
        series = frame.iloc[:, column]
        if kinds[column].kind == "f":  # by the decimals that they print as
            typed[:, column] = (
                series.to_numpy(getattr(kinds[column], "numpy_dtype", kinds[column]), na_value=np.nan)
                .astype(str)
                .astype(float)
            )
            continue
        for row, (cell, absent) in enumerate(zip(series.tolist(), series.isna().tolist(), strict=True)):
            if isinstance(cell, int | float):
                typed[row, column] = cell
            elif not absent:
                texts[row, place] = str(cell)
    columns = [pa.array(column, pa.string()) for column in texts.T]
    cells = Cells(columns, [names[column] for column in np.flatnonzero(~plain)], "", reading.decimal)
    return Table(title, names, len(frame), cells, np.where(plain, -1, np.cumsum(~plain) - 1), typed)


def looks_like_ids(table: Table, column: int) -> bool:
    """Whether a column of numbers is a column of names: by its heading, or by leading zeros."""
    words = folded(table.names[column]).replace("_", " ").replace(".", " ").replace(":", " ").split()
    if (
        not words
        or "id" in words
        or words[0] == "unnamed"
        or words in (["index"], ["sample"], ["probe"], ["gene"], ["name"], ["row"])
    ):
        return True
    return any(
        text.isdigit() and len(text) > 1 and text[0] == "0"
        for text in table.text(column, np.arange(min(table.height, 1000)))
    )


def _only_numbers(table: Table) -> Bools:
    """The columns with some number and no text. Those that came as numbers are judged where they lie, uncopied."""
    numeric, texts = np.zeros(len(table.names), bool), np.flatnonzero(table.text_columns >= 0)
    if table.typed is not None:
        numeric[:] = ~np.isnan(table.typed).all(axis=0) & ~np.isinf(table.typed).any(axis=0)
    if len(texts) and table.head(8).numbers([texts[0]], strict=False).is_text.any():  # most likely names
        numeric[texts[0]], texts = False, texts[1:]
    for columns in _first_apart(texts.tolist()):
        values, is_text = table.numbers(columns, strict=False)
        numeric[columns] = ~np.isnan(values).all(axis=0) & ~is_text.any(axis=0)
    return numeric


def read_table(
    path: Any, *, decimal: str | None = None, sheet: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """A file as `rank` and `check` read it. A column is float if each cell is a number or missing, and else text."""
    table = load_table(path, Reading(decimal, sheet, encoding))
    numeric = _only_numbers(table)
    numeric[0] &= not looks_like_ids(table, 0)
    frame = pd.DataFrame(
        table.numbers(np.flatnonzero(numeric).tolist()).values if numeric.any() else None,
        range(table.height),
        copy=False,
    )
    frame.columns = [table.names[column] for column in np.flatnonzero(numeric)]
    for column in np.flatnonzero(~numeric).tolist():
        frame.insert(column, table.names[column], table.text_series(column), allow_duplicates=True)
    return frame
