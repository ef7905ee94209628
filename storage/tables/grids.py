"""From delimited text or a spreadsheet to a header and rows of cells."""

import csv
import io
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from coversweep.tasks.errors import InputError, some, suggestion
from coversweep.tasks.notes import note

_GEO_BEGIN, _GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?\s*")


class Grid(NamedTuple):
    """Rows as wide as the header. Blank rows are gone."""

    header: list[str]
    rows: list[list[Any]]
    delimiter: str = ""
    is_geo: bool = False


def delimited(text: str, path: Path) -> Grid:
    import clevercsv

    is_geo = text.lstrip('\r\n"').startswith("!Series") and _GEO_BEGIN in text
    if is_geo:
        if _GEO_END not in text:
            raise InputError(f"{path} ends before its table does. Download it again.")
        text = text.partition(_GEO_BEGIN)[2].partition(_GEO_END)[0]
    lines = [line[:1000] for line in text[: 2**22].splitlines()[:60] if line.strip()]
    if not lines:
        raise InputError(f"{path} holds an empty table.")
    dialect = clevercsv.Detector().detect("\n".join(lines[len(lines) // 3 :][:20]), delimiters=list(",;\t|"))
    delimiter = "\t" if is_geo else getattr(dialect, "delimiter", "") or ","
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from None
    if reader.line_num > len(rows) and text.count('"') % 2:
        raise InputError(
            f"{path} has a quotation mark that is never closed, so its rows run together. Close or remove it."
        )
    return _under_header(rows, path)._replace(delimiter=delimiter, is_geo=is_geo)


def spreadsheet(content: bytes, path: Path, sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        chosen = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        filled = {name: rows for name in chosen if (rows := book.get_sheet_by_name(name).to_python())}
    except CalamineError as error:
        raise InputError(
            f"{path} is not a spreadsheet that can be read ({error}). Unpack it, or save it as CSV."
        ) from None
    if sheet is not None and not chosen:
        raise InputError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
    if len(filled) > 1:
        raise InputError(f"{path} has several sheets: {some(filled, 20)}. Choose one with --sheet (sheet = in a spec).")
    return _under_header(next(iter(filled.values()), []), path)


def as_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell).strip()


def _filled(row: list[Any]) -> list[int]:
    return [column for column, cell in enumerate(row) if str(cell).strip()]


def _under_header(rows: list[list[Any]], path: Path) -> Grid:
    rows = [row for row in rows if any(str(cell).strip() for cell in row)]
    if not rows:
        raise InputError(f"{path} holds an empty table.")
    header, body = _split_header(rows)
    if not body:
        raise InputError(f"{path} holds an empty table: it has a header and no rows.")
    width, lengths = len(header), Counter(map(len, body))
    if set(lengths) == {width}:
        return Grid(header, body)
    for row in body:
        if any(str(cell).strip() for cell in row[width:]):
            raise InputError(
                f"{path}: the row that begins {some(row, 3)} has {len(row)} cells under {width} headings. "
                "Put quotation marks round any cell that holds the separator."
            )
    if short := [row[0] for row in body if len(row) < width and len(row) < lengths.most_common(1)[0][0]]:
        note(f"{path}: rows with fewer cells than the others were read as ending in missing values: {some(short)}.")
    return Grid(header, [(row + [""] * width)[:width] for row in body])


def _split_header(rows: list[list[Any]]) -> tuple[list[str], list[list[Any]]]:
    """The header is the first row that spans the table; titles and comments above it do not."""
    filled = [_filled(row) for row in rows[:60]]
    later = filled[len(filled) // 3 :]
    used = {
        column for column, count in Counter(column for row in later for column in row).items() if 2 * count > len(later)
    } or {0}
    for at, own in enumerate(filled):
        row, below = rows[at], rows[at + 1 : at + 2]
        missing = used - set(own)
        if (
            missing == {max(used)}
            and len(row) == max(used) > 0
            and below
            and any(map(_is_number, below[0][1:]))
            and not any(map(_is_number, row))
        ):
            return ["", *map(as_text, row)], rows[at + 1 :]  # R writes no heading over its row names
        is_title = len(own) == 1 < len(used) and bool(below) and not any(map(_is_number, below[0]))
        if missing <= {min(used)} and not is_title:
            break
    else:
        at = next((at for at, own in enumerate(filled) if 2 * len(own) > len(used)), 0)
    if _is_data(rows[at]):
        return [str(column + 1) for column in range(len(rows[at]))], rows[at:]
    return [as_text(cell) for cell in rows[at]], rows[at + 1 :]


def _is_number(cell: Any) -> bool:
    return _NUMBER.fullmatch(str(cell)) is not None


def _is_data(row: list[Any]) -> bool:
    """Headings can be years or a count from 0 or 1, but not other numbers."""
    cells = [as_text(cell) for cell in row]
    numbers = [cell for cell in cells if _is_number(cell)]
    if cells in ([str(n) for n in range(len(cells))], [str(n + 1) for n in range(len(cells))]) and len(cells) > 2:
        return False
    return len(numbers) == len(cells) or (
        len(numbers) >= len(cells) - 1 and not all(cell.isdigit() for cell in numbers) and cells[0] != ""
    )
