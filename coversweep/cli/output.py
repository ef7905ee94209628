"""Results on stdout or in a file: as a table, CSV or JSON. Users' text stays text in each."""

import json
import math
from typing import TYPE_CHECKING, Any

import click

from coversweep.tasks.notes import printable

if TYPE_CHECKING:
    import pandas as pd


def show(text: object) -> None:
    click.echo(printable(str(text)))


def emit(frame: "pd.DataFrame", form: str, heading: str = "") -> None:
    if form != "table":
        click.echo(as_csv(frame) if form == "csv" else as_json(records(frame)), nl=False)
        return
    from coversweep.reporting.cells import aligned

    show(
        "\n".join(
            [heading] * bool(heading) + (aligned(frame) if len(frame) else ["No selected trial has such a result."])
        )
    )


def as_csv(frame: "pd.DataFrame") -> str:
    from pandas.api.types import is_bool_dtype, is_numeric_dtype

    safe = frame.rename(columns=_inert)
    for name, column in safe.items():
        if is_bool_dtype(column):
            safe[name] = column.map({True: "true", False: "false"})
        elif not is_numeric_dtype(column):
            safe[name] = column.map(_inert)
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from taking text for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """JSON has no NaN or infinity, so those are null."""
    columns = [
        [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in column.tolist()]
        for _, column in frame.items()
    ]
    return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def as_json(value: Any) -> str:
    if isinstance(value, list):  # a record per line
        return "[" + ",".join(f"\n{json.dumps(record, default=str)}" for record in value) + "\n]\n"
    return json.dumps(value, default=str, indent=2) + "\n"
