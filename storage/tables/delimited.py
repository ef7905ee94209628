"""From delimited text to a header and columns of text."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from coversweep.storage.tables.grids import HEAD_ROWS, is_blank, split_header, under_header
from coversweep.tasks.errors import InputError

_GEO_BEGIN, _GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"
_DECIMAL = re.compile(r"-?\d+\.\d+")


class Delimited(NamedTuple):
    header: list[str]
    columns: list[Any]  # Arrow arrays of text, or of floats
    delimiter: str
    is_geo: bool


def read_delimited(text: str, path: Path, floats: bool) -> Delimited:
    """With `floats`, columns of plain decimals may come as numbers, which is twice as fast."""
    is_geo = text[:100].lstrip('\r\n"').startswith("!Series") and _GEO_BEGIN in text
    if is_geo:
        if _GEO_END not in text:
            raise InputError(f"{path} ends before its table does. Download it again.")
        text = text.partition(_GEO_BEGIN)[2].partition(_GEO_END)[0]
    content = text.encode()
    lines = [line.rstrip("\r\n")[:300] for line in itertools.islice(filter(str.strip, _lines(content)), HEAD_ROWS)]
    if not lines:
        raise InputError(f"{path} holds an empty table.")
    dialect = clevercsv.Detector().detect("\n".join(lines[len(lines) // 3 :][:12]), delimiters=list(",;\t|"))
    delimiter = "\t" if is_geo else getattr(dialect, "delimiter", "") or ","
    header, columns = _regular(content, delimiter, path, floats and delimiter != ";") or _irregular(
        content, delimiter, path
    )
    return Delimited(header, columns, delimiter, is_geo)


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _records(content: bytes, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its last line."""
    reader = csv.reader(_lines(content), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from None


def _irregular(content: bytes, delimiter: str, path: Path) -> tuple[list[str], list[Any]]:
    records = list(_records(content, delimiter, path))
    if records[-1][0] > len(records) and content.count(b'"') % 2:
        raise InputError(
            f"{path} has a quotation mark that is never closed, so its rows run together. Close or remove it."
        )
    header, rows = under_header([row for _, row in records], path)
    return header, [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]


def _regular(content: bytes, delimiter: str, path: Path, floats: bool) -> tuple[list[str], list[Any]] | None:
    """Arrow is many times faster, but it needs rows of one length with their quotation marks in order."""
    filled = (record for record in _records(content, delimiter, path) if not is_blank(record[1]))
    head = list(itertools.islice(filled, HEAD_ROWS + 1))
    quoted = b'"' in content
    if len(head) <= HEAD_ROWS or (quoted and (f'{delimiter} "'.encode() in content or content.count(b'"') % 2)):
        return None
    header, body = split_header([row for _, row in head])
    skipped = 0 if len(body) == len(head) else head[-len(body) - 1][0]
    start = sum(len(line.encode()) for line in itertools.islice(_lines(content), skipped))
    plain = [floats and at > 0 and _are_decimals(body[:8], at) for at in range(len(header))]
    kinds = {str(at): pa.float64() if is_plain else pa.string() for at, is_plain in enumerate(plain)}
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            arrow_csv.ReadOptions(
                column_names=list(kinds), use_threads=False, block_size=max(2**20, 2000 * len(header))
            ),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(column_types=kinds, null_values=["", "NA"], check_utf8=False),
        )
    except pa.ArrowInvalid:
        return _regular(content, delimiter, path, floats=False) if any(plain) else None
    blank = np.ones(len(table), bool)
    for column, is_plain in zip(table.columns, plain, strict=True):
        blank &= (column.is_null() if is_plain else pc.equal(pc.utf8_trim_whitespace(column), "")).to_numpy()
        if not blank.any():
            return header, table.columns
    return header, table.filter(~blank).columns


def _are_decimals(rows: list[list[str]], column: int) -> bool:
    """Whole numbers stay text, as they may be ids."""
    return any(_DECIMAL.fullmatch(row[column]) for row in rows if column < len(row))
