"""Numbers and tables as a reader wants them."""

import math
from collections.abc import Sequence
from typing import Any


def shown(cell: Any) -> str:
    if not isinstance(cell, float):
        return " ".join(str(cell).splitlines())
    if not math.isfinite(cell):
        return "-" if math.isnan(cell) else str(cell)
    if cell == 0 or 1e-3 <= abs(cell) < 1e12:
        return f"{cell:.{4 if abs(cell) < 10 else 2 if abs(cell) < 1e4 else 0}f}"
    return f"{cell:.2e}"


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    text, ends = f"{value:,.{digits}f}", [f"{end:,.{digits}f}" for end in (low, high)]
    return text if math.isnan(low) else f"{text} ({ends[0]} to {ends[1]})"


def is_text(column: Sequence[Any]) -> bool:
    return any(isinstance(cell, str) for cell in column)


def aligned(table: Any) -> list[str]:
    """The lines of a DataFrame or a dict of columns: text to the left, numbers to the right."""
    columns = []
    for name, cells in ((name, list(column)) for name, column in table.items()):
        texts, pad = [str(name), *map(shown, cells)], str.ljust if is_text(cells) else str.rjust
        width = max(map(len, texts))
        columns.append([pad(text, width) for text in texts])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
