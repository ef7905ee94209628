"""MeFirst ranking: which rows of a table can some weighting of its columns put strictly first?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coversweep.questions.short_weights import shortened
from coversweep.storage.tables.matrix import chosen_columns, why_incomplete
from coversweep.storage.tables.numbers import Numbers
from coversweep.storage.tables.table import Reading, Table, folded, load_table, looks_like_ids
from coversweep.tasks.arrays import Array, Bools, Floats, Ints, as_points
from coversweep.tasks.cores import single_threaded_blas, worker_count
from coversweep.tasks.errors import InputError, some, suggestion
from coversweep.tasks.hull.extremes import Extremes

_RULES = {"": "any weights", "_nonnegative": "no negative weight"}


class _Group(NamedTuple):
    members: Ints  # positions among the ranked rows
    results: dict[str, Extremes]  # by rule


@dataclass(frozen=True, repr=False)
class Ranking:
    """`rows` has a line per ranked row, and `left_out` one per row that lacks a number."""

    rows: pd.DataFrame
    left_out: pd.DataFrame
    columns: list[str]
    lower: list[str]
    _values: Floats = field(repr=False)
    _groups: list[_Group] = field(repr=False)

    def __repr__(self) -> str:
        within = f", within {len(self._groups):,} groups" if "group" in self.rows else ""
        lines = [f"{len(self.rows):,} rows ranked on {len(self.columns)} columns{within}."]
        lines += [f"Less is better in {some(self.lower, 20)}; there, no weight is positive."] * bool(self.lower)
        for suffix, rule in _RULES.items():
            winners = self.rows["name"][self.rows[f"first{suffix}"]]
            lines.append(
                f"With {rule}, {len(winners):,} can be ranked first"
                + (f": {some(winners, 8, '; ')}." if len(winners) else ".")
            )
        if len(self.left_out):
            named = (f"{name} ({reason})" for _, name, reason in self.left_out.itertuples(index=False))
            lines.append(f"{len(self.left_out):,} rows lack a number and were left out: {some(named, 5, '; ')}.")
        return "\n".join(lines)

    def explain(self, name: str) -> str:
        """In words: the weights that put the rows of this name first, or the mixture that blocks them."""
        matches = np.flatnonzero(self.rows["name"].map(folded) == folded(name))
        for _, own, reason in self.left_out.itertuples(index=False) if not len(matches) else ():
            if folded(own) == folded(name):
                raise InputError(f"{own} was left out: {reason}.")
        if not len(matches):
            containing = [own for own in self.rows["name"] if folded(name) in folded(own)]
            mend = f"Did you mean {some(map(repr, containing))}?" if containing else suggestion(name, self.rows["name"])
            raise InputError(f"No ranked row is named {name!r}. {mend}")
        return "\n\n".join(map(self._explained, matches.tolist()))

    def _explained(self, at: int) -> str:
        row = self.rows.iloc[at]
        group = next(group for group in self._groups if at in group.members)
        lines = [f"{row['name']} (row {row['row']})" + (f", within {row['group']}" if "group" in row else "")]
        for suffix, rule in _RULES.items():
            if row[f"first{suffix}"]:
                weights = [row[f"weight{suffix}:{column}"] for column in self.columns]
                lines += [f"With {rule} it is first, by these weights:"]
                lines += [f"  {weight!s:>10} × {column}" for weight, column in zip(weights, self.columns, strict=True)]
                continue
            shares = group.results[suffix].witness(int(np.searchsorted(group.members, at)))
            others = self.rows.iloc[group.members[list(shares)]]
            is_twin = len(shares) == 1 and (self._values[at] == self._values[group.members[next(iter(shares))]]).all()
            cause = (
                "it has a twin"
                if is_twin
                else "this mixture " + ("matches or beats" if suffix else "matches") + " it in every column"
            )
            lines += [f"With {rule} it cannot be first, because {cause}:"]
            for share, name, number in zip(shares.values(), others["name"], others["row"], strict=True):
                lines += [f"  {float(share):>10.4%} {name} (row {number})"]
        return "\n".join(lines)


def rank(
    table: Any,
    columns: Sequence[str] | str | None = None,
    *,
    name: str | None = None,
    lower: Iterable[str] = (),
    where: Mapping[str, Any] | None = None,
    group: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    workers: int | None = None,
) -> Ranking:
    """For each row of a DataFrame or a file, decide whether some weighting of `columns` puts it strictly first.

    `columns` is a list of names, or "all" for every numeric one. `lower` names those where less is better. `where`
    keeps the rows with a given value (or one of a list) in a column, and `group` ranks within each value of one.
    """
    loaded = load_table(table, Reading(decimal, sheet, encoding))
    wanted = _wanted_rows(loaded, where or {})
    name_column = _name_column(loaded) if name is None else loaded.column(name)
    roles = [name_column, *(loaded.column(other) for other in [*(where or ()), *[group] * (group is not None)])]
    chosen = _merit_columns(loaded, columns, wanted, roles)
    signs = _signs(loaded, chosen, [lower] if isinstance(lower, str) else list(lower))
    numbers = _merits(loaded, chosen, wanted)
    given = [""] * loaded.height if name_column is None else loaded.text(name_column)
    names = np.array([text or f"row {row}" for row, text in enumerate(given)], object)
    groups = None if group is None else np.array(loaded.text(loaded.column(group)), object)
    complete = numbers.complete
    usable = complete & (True if groups is None else groups != "")
    rows, dropped = np.flatnonzero(wanted & usable), np.flatnonzero(wanted & ~usable)
    reasons = [
        f"{group} is missing" if complete[row] else why_incomplete(loaded, chosen, numbers, row)
        for row in dropped.tolist()
    ]
    if not len(rows):
        raise InputError(f"No row has a number in every column (in the first, {reasons[0]}). Choose fewer columns.")
    labels = [loaded.names[column] for column in chosen]
    ranked = {"row": rows, "name": names[rows]} | ({} if groups is None else {"group": groups[rows]})
    solved, verdicts = _solve(
        numbers.values[rows] * signs, rows, None if groups is None else groups[rows], labels, signs, workers
    )
    left_out = pd.DataFrame({"row": dropped, "name": names[dropped], "reason": reasons})
    marked = [label for label, sign in zip(labels, signs, strict=True) if sign < 0]
    return Ranking(pd.DataFrame(ranked | verdicts), left_out, labels, marked, numbers.values[rows], solved)


def _signs(table: Table, chosen: list[int], lower: list[str]) -> Floats:
    """Per chosen column, −1 where less is better."""
    marked = chosen_columns(table, lower)
    if stray := [table.names[column] for column in marked if column not in chosen]:
        raise InputError(f"{stray[0]!r} is marked as lower but is not among the columns. Add it to them.")
    return np.where(np.isin(chosen, marked), -1.0, 1.0)


def _merits(table: Table, chosen: list[int], wanted: Bools) -> Numbers:
    numbers = table.numbers(chosen)
    if (empty := np.isnan(numbers.values[wanted]).all(axis=0)).any():
        column = chosen[empty.argmax()]
        example = table.text(column, np.flatnonzero(wanted)[:1])[0]
        raise InputError(
            f"Column {table.names[column]!r} holds no number (its first cell is {example!r}). Leave it out."
        )
    return numbers


def _wanted_rows(table: Table, where: Mapping[str, Any]) -> Bools:
    wanted = np.ones(table.height, bool)
    for name, given in where.items():
        column = table.column(name)
        values, texts = given if isinstance(given, list | tuple | set) else [given], table.text(column)
        matching = np.isin([folded(text) for text in texts], [folded(value) for value in values])
        if not matching.any():  # 2016 is also 2016.0
            matching = np.isin(
                table.numbers([column], strict=False).values[:, 0],
                pd.to_numeric(pd.Series(list(values)), errors="coerce"),
            )
        if not (wanted & matching).any():
            raise InputError(
                f"No row has {table.names[column]} = {some(values)}. "
                f"{suggestion(some(values), np.array(texts)[wanted].tolist())}"
            )
        wanted &= matching
    return wanted


def _name_column(table: Table) -> int | None:
    """The first column that is mostly words, or else a first column of ids."""
    head = np.arange(min(table.height, 50))
    for column in np.flatnonzero(table.text_columns >= 0).tolist():
        if 2 * sum(map(_is_word, table.text(column, head))) > len(head):
            return column
    return 0 if looks_like_ids(table, 0) and len(table.names) > 1 else None


def _is_word(text: str) -> bool:
    folded_text = text.casefold()
    return any(map(str.isalpha, folded_text.replace("e", ""))) and folded_text not in ("na", "n/a", "nan")


def _merit_columns(
    table: Table, columns: Sequence[str] | str | None, wanted: Bools, roles: list[int | None]
) -> list[int]:
    if columns is not None and len(columns) and not (isinstance(columns, str) and folded(columns) == "all"):
        return chosen_columns(table, [columns] if isinstance(columns, str) else list(columns))
    found, is_numeric = table.survey()
    numeric = [column for column in np.flatnonzero(is_numeric).tolist() if column not in roles]
    if not numeric:
        raise InputError(f"{table.title} has no column of numbers. Separate its cells with commas, semicolons or tabs.")
    if columns is not None and len(columns):
        return chosen_columns(table, [table.names[column] for column in numeric])
    width, lacking = max(len(table.names[column]) for column in numeric), np.isnan(found.values[wanted]).sum(axis=0)
    listing = "".join(f"\n  {table.names[column]:<{width}}  {lacking[column]:>7,} missing" for column in numeric[:200])
    raise InputError(
        "Say which columns are merits, with --columns A,B,… or --columns all. "
        f"The numeric ones, of {wanted.sum():,} rows:{listing}"
    )


def _solve(
    points: Floats, rows: Ints, groups: Array | None, labels: list[str], signs: Floats, workers: int | None
) -> tuple[list[_Group], dict[str, Any]]:
    codes = (
        np.zeros(len(rows), int)
        if groups is None
        else pd.factorize(np.array([folded(group) for group in groups], object))[0]
    )
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    threads = worker_count(workers)
    solved = [
        _Group(
            own, {suffix: Extremes(as_points(points[own]), bool(suffix), threads, sieved=False) for suffix in _RULES}
        )
        for own in members
    ]
    firsts: dict[str, Any] = {}
    details: dict[str, Any] = {}
    for suffix in _RULES:
        first, weights, blockers = np.zeros(len(rows), bool), np.full(points.shape, np.nan), np.empty(len(rows), object)
        for own, results in solved:
            winners = np.flatnonzero(results[suffix].separable)
            with single_threaded_blas():
                short = shortened(points[own], results[""].hull, winners, results[suffix].weights[winners])
            weights = weights.astype(np.result_type(weights, short), copy=False)
            first[own[winners]], weights[own[winners]] = True, short * signs.astype(int) + 0
            blockers[own] = _listed(results[suffix].blockers(), rows[own])
        firsts[f"first{suffix}"] = first
        details |= {f"weight{suffix}:{label}": weights[:, at] for at, label in enumerate(labels)}
        details[f"blocked_by{suffix}"] = blockers
    return solved, firsts | details


def _listed(blockers: Ints, numbers: Ints) -> Array:
    """Per row, the numbers of its blockers as one text."""
    ordered = np.sort(blockers, axis=1)
    present = ordered >= 0
    texts = pc.cast(pa.array(numbers), pa.large_string()).take(ordered[present])
    lists = pa.LargeListArray.from_arrays(np.append(0, present.sum(axis=1).cumsum()), texts)
    return np.asarray(pc.binary_join(lists, pa.scalar(" ", pa.large_string())))
