"""A matrix with a label for each sample, from its own table or from a phenotype table joined on sample id."""

import os
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from coversweep.storage.tables.matrix import Matrix, as_matrix
from coversweep.storage.tables.numbers import MISSING
from coversweep.storage.tables.table import Reading, Table, folded, load_table
from coversweep.tasks.arrays import Array, Floats
from coversweep.tasks.errors import InputError, some, suggestion
from coversweep.tasks.notes import note

MOST_CLASSES = 50


class Labelled(NamedTuple):
    values: Floats
    labels: Array
    ids: list[str]


def labelled_matrix(
    table: Table, label: Any, samples: str | None, columns: list[str] | None, reading: Reading
) -> Labelled:
    if isinstance(label, pd.Series) and label.index.dtype.kind not in "iu":
        return _joined(table, load_table(label.rename("label").to_frame(), reading), "label", samples, columns)
    if isinstance(label, str) and folded(label) not in map(folded, table.names) and ":" in label:
        path, _, column = label.rpartition(":")
        return _joined(table, load_table(path, Reading(reading.decimal)), column, samples, columns)
    if isinstance(label, str) and os.path.isfile(label):
        names = load_table(label, Reading()).names
        raise InputError(
            f"Say which column of {label} holds the labels, as in {label}:{names[-1]}. It has {some(names, 20)}."
        )
    in_columns = samples == "columns" or (samples is None and table.is_geo)
    if not isinstance(label, str):
        matrix = as_matrix(table, samples, columns)
        given = load_table(pd.DataFrame({"label": list(label)}), reading).text(0)
        if len(given) != (expected := len(matrix.places) if in_columns else table.height):
            raise InputError(f"There are {len(given):,} labels for {expected:,} samples. Give one for each.")
        texts = given if in_columns else [given[row] for row in matrix.places]
    elif in_columns:
        row_names = table.text(0)
        if folded(label) not in (rows := [folded(name) for name in row_names]):
            raise InputError(
                f"{table.title} has no row {label!r}. {suggestion(label, row_names)} Labels in another file are "
                "FILE:COLUMN."
            )
        matrix = as_matrix(table, "columns", columns, skip_row=rows.index(folded(label)))
        texts = [table.text(column, np.array([rows.index(folded(label))]))[0] for column in matrix.places]
    else:
        matrix = as_matrix(table, "rows", columns, skip_column=table.column(label))
        texts = table.text(table.column(label), matrix.places)
    return _without_unlabelled(matrix, texts, _sample_ids(table, matrix, in_columns))


def _sample_ids(table: Table, matrix: Matrix, in_columns: bool) -> list[str]:
    if in_columns:
        return [table.names[column] for column in matrix.places]
    return (
        [f"row {row}" for row in matrix.places]
        if matrix.id_column is None
        else table.text(matrix.id_column, matrix.places)
    )


def _joined(table: Table, phenotypes: Table, column: str, samples: str | None, columns: list[str] | None) -> Labelled:
    label_column = phenotypes.column(column)
    candidates = {"rows": {folded(text) for text in table.text(0)}, "columns": {folded(name) for name in table.names}}
    keys = {
        at: [folded(text) for text in phenotypes.text(at)] for at in range(len(phenotypes.names)) if at != label_column
    }
    matches = {
        (at, side): len((set(ids) - {""}) & candidates[side])
        for at, ids in keys.items()
        for side in ([samples] if samples else candidates)
    }
    if not any(matches.values()):
        raise InputError(
            f"No column of {phenotypes.title} holds the sample ids of {table.title}, whose rows begin "
            f"{some(table.text(0)[:3])} "
            f"and whose columns begin {some(table.names[:4])}. Make the ids agree, and check --samples."
        )
    id_column, side = max(matches, key=lambda key: matches[key])
    by_id: dict[str, str] = {}
    for key, text in zip(keys[id_column], phenotypes.text(label_column), strict=True):
        if key and folded(by_id.setdefault(key, text)) != folded(text):
            raise InputError(
                f"{phenotypes.title} gives the sample {key!r} two labels, {by_id[key]!r} and {text!r}. Remove one."
            )
    matrix = as_matrix(table, side, columns, skip_column=0 if side == "rows" else None)
    ids = _sample_ids(table, matrix._replace(id_column=0), side == "columns")
    if repeated := [sample for sample, count in Counter(map(folded, ids)).items() if count > 1]:
        raise InputError(
            f"{table.title} has the sample id {repeated[0]!r} more than once, so it cannot be joined. Rename one."
        )
    return _without_unlabelled(matrix, [by_id.get(folded(sample), "") for sample in ids], ids)


def _without_unlabelled(matrix: Matrix, texts: list[str], ids: list[str]) -> Labelled:
    absent = set(MISSING) - {"none"} - ({"-"} if "+" in texts else set())
    spelling: dict[str, str] = {}
    labels = np.array([spelling.setdefault(folded(text), text) for text in texts], object)
    kept = np.array([folded(text) not in absent for text in texts])
    if not kept.all():
        note(f"Left out {(~kept).sum():,} samples that have no label: {some(np.array(ids)[~kept])}.")
    classes = list(dict.fromkeys(labels[kept]))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"The labels take {len(classes)} values ({some(classes)}), but must name 2 to {MOST_CLASSES} classes. "
            "Choose another column."
        )
    return Labelled(matrix.values[kept], labels[kept], np.array(ids)[kept].tolist())
