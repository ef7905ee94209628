import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import coversweep as cs
from tests.support import decimals

TABLE = """Name,Land,Merit,Fee
Alpha,A,9,9
Beta,A,1,1
Mean,A,5,5
=cmd(),B,6,2
Twin,B,2,8
Twin too,B,2,8
Unknown,B,-,3
"""


@pytest.fixture
def table():
    Path("t.csv").write_text(TABLE)
    return "t.csv"


def ranked(cli, *arguments):
    cli("rank", *arguments, "--out", "out.csv")
    return pd.read_csv("out.csv")


def test_published_rankings(shared, cli):
    for case in json.loads((shared / "rankings" / "expected.json").read_text())["cases"]:
        path, columns = shared / "rankings" / case["file"], case["columns"]
        if case["first_n_rows"]:
            rows = cs.rank(pd.read_csv(path, encoding=case["encoding"]).head(case["first_n_rows"]), columns).rows
        else:
            filters = [f"--where={name}={value}" for name, value in (case["filter"] or {}).items()]
            rows = ranked(cli, path, "--name", case["label_column"], "--columns", ",".join(columns), *filters)
        assert len(rows) == case["n_points"]
        assert rows["row"][rows["first"]].tolist() == case["separable_rows"]
        assert rows["row"][rows["first_nonnegative"]].tolist() == case["separable_rows_nonnegative_weights"]


def test_the_short_weights_win_when_multiplied_out():
    frame = pd.DataFrame(
        np.random.default_rng(0).lognormal(size=(120, 4)).round(3) * [1, 1000, 1, 1], columns=list("abcd")
    ).round(3)
    rows, exact = cs.rank(frame, "all", lower=["d"]).rows, decimals(frame)
    for rule in ("", "_nonnegative"):
        weights = rows[rows[f"first{rule}"]].filter(like=f"weight{rule}:")
        for row, own in zip(weights.index, decimals(weights), strict=True):
            scores = exact @ own
            assert (scores >= scores[row]).sum() == 1
        assert (
            np.median([len(f"{abs(weight):g}".replace(".", "").strip("0")) for weight in weights.values.ravel()]) <= 2
        )
    assert (weights.values * [1, 1, 1, -1] >= 0).all()


def test_lower_where_and_group(table, cli):
    rows = ranked(cli, table, "--columns", "merit, FEE", "--lower", "fee")
    assert rows["row"][rows["first"]].tolist() == [0, 1, 3]
    assert rows["row"][rows["first_nonnegative"]].tolist() == [0, 1, 3]
    assert ranked(cli, table, "--columns", "all", "--where", "land=a")["first"].tolist() == [True, True, False]
    assert ranked(cli, table, "--columns", "all", "--group", "Land")["first_nonnegative"].tolist() == [
        True,
        False,
        False,
        True,
        False,
        False,
    ]


def test_a_row_is_explained_and_a_missing_value_is_named(table, cli):
    assert "Unknown (Merit is missing)" in cli("rank", table, "--columns", "all").stdout
    assert "has a twin" in cli("rank", table, "--columns", "all", "--row", "twin").stdout
    assert "50.0000% Beta" in cli("rank", table, "--columns", "all", "--row", "Mean", "--where", "Land=A").stdout


def test_without_columns_the_choices_are_listed(table, cli):
    assert "Merit        1 missing" in cli("rank", table, code=2).stderr


def test_a_formula_stays_text_in_csv_and_unchanged_in_json(table, cli):
    assert ranked(cli, table, "--columns", "all")["name"][3] == "'=cmd()"
    assert ",true,true," in Path("out.csv").read_text()
    cli("rank", table, "--columns", "all", "--out", "out.json")
    assert json.loads(Path("out.json").read_text())[3]["name"] == "=cmd()"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--columns", "Merrit"], "Did you mean 'Merit'"),
        (["--columns", "Land"], "holds no number"),
        (["--columns", "all", "--where", "Land=Z"], "No row has"),
        (["--columns", "all", "--where", "Land"], "COLUMN=VALUE"),
        (["--columns", "all", "--out", "t.csv"], "is the input"),
        (["--columns", "all", "--out", "no/out.csv"], "no folder"),
        (["--columns", "Merit", "--lower", "Fee"], "not among"),
        (["--columns", "all", "--row", "Alfa"], "Alpha"),
    ],
)
def test_bad_requests_name_the_cause(table, cli, arguments, cause):
    assert cause in cli("rank", table, *arguments, code=2).stderr
    assert Path(table).read_text() == TABLE
