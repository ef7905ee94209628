"""Commands that ask about a user's own table."""

import csv
from collections import defaultdict
from typing import Any

import click

from coversweep.cli import options
from coversweep.cli.app import command
from coversweep.cli.output import as_csv, as_json, records, show
from coversweep.storage.outputs import output_path, write_output
from coversweep.tasks.errors import InputError
from coversweep.tasks.notes import note


def _names(texts: tuple[str, ...]) -> list[str]:
    """Separated by commas. A name that holds one goes in double quotes, as in a CSV file."""
    return [name.strip() for row in csv.reader(texts, skipinitialspace=True) for name in row if name.strip()]


@command("coversweep rank universities.csv --name University --columns Teaching,Research,Fees --lower Fees")
@click.argument("table", type=options.PATH)
@click.option("--columns", multiple=True, metavar="A,B,…|all", help="The merits. Leave it out to see the choices.")
@click.option("--name", metavar="COLUMN", help="The rows' names.  [default: the first column of words]")
@click.option("--lower", multiple=True, metavar="A,B,…", help="Columns in which less is better.")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Keep only such rows. May be repeated.")
@click.option("--group", metavar="COLUMN", help="Rank within each value of this column.")
@click.option("--row", metavar="NAME", help="Explain this row.")
@click.option("--out", type=options.PATH, help="Write every row to this .csv or .json file.")
@options.reading
@options.workers
def rank(
    table: str,
    columns: tuple[str, ...],
    lower: tuple[str, ...],
    where: tuple[str, ...],
    row: str | None,
    out: str | None,
    **rest: Any,
) -> None:
    """Find the rows that some weighting of the columns puts first."""
    path, filters = out and output_path(out, [".csv", ".json"], table), defaultdict(list)
    for column, sign, value in (condition.partition("=") for condition in where):
        if not sign:
            raise InputError(f"--where takes COLUMN=VALUE, such as year=2016, not {column!r}.")
        filters[column].append(value)
    from coversweep.questions import ranking

    names = _names(columns)
    found = ranking.rank(table, names[0] if len(names) == 1 else names, lower=_names(lower), where=filters, **rest)
    show(found if row is None else found.explain(row))
    if path:
        text = as_csv(found.rows) if path.suffix.lower() == ".csv" else as_json(records(found.rows))
        write_output(path, text.encode())
        note(f"Wrote {len(found.rows):,} rows to {path}.")


@command("coversweep check expression.tsv.gz --label phenotype.tsv:response")
@click.argument("table", type=options.PATH)
@click.option("--label", required=True, metavar="COLUMN|FILE:COLUMN", help="In this table, or in a phenotype table.")
@click.option("--samples", type=click.Choice(["rows", "columns"]), help="[default: rows, or as the sample ids show]")
@click.option("--columns", multiple=True, metavar="A,B,…", help="[default: every numeric column]")
@click.option("--permutations", default=1000, help="The most shuffles of the labels.")
@click.option("--seed", default=0)
@click.option("--format", "form", type=click.Choice(["table", "json"], False), default="table", help="JSON has proofs.")
@options.reading
def check(table: str, label: str, columns: tuple[str, ...], form: str, **rest: Any) -> None:
    """Tell whether a perfect linear fit to these labels is evidence."""
    from coversweep.questions import sufficiency

    found = sufficiency.check(table, label, columns=_names(columns) or None, **rest)
    show(found if form == "table" else as_json(found.to_dict()).rstrip())
