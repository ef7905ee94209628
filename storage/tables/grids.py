"""Finding the table among rows of cells: its header, under any titles, and its body."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from coversweep.tasks.errors import InputError, some, suggestion
from coversweep.tasks.notes import note

HEAD_ROWS = 60  # the header lies among these
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?\s*")


class Grid(NamedTuple):
    """Rows as wide as the header. Blank rows are gone."""

    header: list[str]
    rows: list[list[Any]]


def spreadsheet(content: bytes, path: Path, sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        chosen = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen}
        filled = {name: rows for name, each in sheets.items() if (rows := each.to_python())}
    except CalamineError as error:
        raise InputError(
            f"{path} is not a spreadsheet that can be read ({error}). Unpack it, or save it as CSV."
        ) from None
    if sheet is not None and not chosen:
        raise InputError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
    if len(filled) > 1:
        raise InputError(f"{path} has several sheets: {some(filled, 20)}. Choose one with --sheet (sheet = in a spec).")
    return under_header(next(iter(filled.values()), []), path)


def as_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell).strip()


def is_blank(row: list[Any]) -> bool:
    return not any(str(cell).strip() for cell in row)


def _filled(row: list[Any]) -> list[int]:
    return [column for column, cell in enumerate(row) if str(cell).strip()]


def under_header(rows: list[list[Any]], path: Path) -> Grid:
    rows = [row for row in rows if not is_blank(row)]
    if not rows:
        raise InputError(f"{path} holds an empty table.")
    header, body = split_header(rows)
    if not body:
        raise InputError(f"{path} holds an empty table: it has a header and no rows.")
    width, lengths = len(header), Counter(map(len, body))
    if set(lengths) == {width}:
        return Grid(header, body)
    for row in body:
        if not is_blank(row[width:]):
            raise InputError(
                f"{path}: the row that begins {some(row, 3)} has {len(row)} cells under {width} headings. "
                "Put quotation marks round any cell that holds the separator."
            )
    if short := [row[0] for row in body if len(row) < width and len(row) < lengths.most_common(1)[0][0]]:
        note(f"{path}: rows with fewer cells than the others were read as ending in missing values: {some(short)}.")
    return Grid(header, [(row + [""] * width)[:width] for row in body])


def split_header(rows: list[list[Any]]) -> tuple[list[str], list[list[Any]]]:
    """The header is the first row that spans the table; titles and comments above it do not."""
    filled = [_filled(row) for row in rows[:HEAD_ROWS]]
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
