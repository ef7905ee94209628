import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import coversweep as cs
from coversweep.cli import main
from tests.support import write_spec


@pytest.mark.parametrize("name", main.commands)
def test_help_has_an_example(name, cli):
    assert f"coversweep {name}" in cli(name, "--help").stdout.partition("Example:")[2]


def test_help_imports_nothing_heavy():
    program = "import sys, coversweep.cli; print(*sys.modules)"
    assert not {"numpy", "pandas", "pydantic"} & set(
        subprocess.check_output([sys.executable, "-c", program], text=True).split()
    )


def test_completion_offers_commands(processes, cli):
    assert "_COVERSWEEP_COMPLETE" in cli("completion", "bash").stdout
    asking = {"_COVERSWEEP_COMPLETE": "bash_complete", "COMP_WORDS": "coversweep ra", "COMP_CWORD": "1"}
    assert "rank" in processes.run(env=asking)


QUERIES = [
    ("cover", "f"),
    ("cover", "auc"),
    ("cover", "complexity"),
    ("cover", "tuning"),
    ("cover", "compare --observer exact,mlp"),
    ("cover", "roc --observer mlp --N 12 --d 5 --trial 1"),
    ("cover", "replay --N 12 --d 5 --trial 1"),
    ("hull", "fsep"),
    ("hull", "fsep --along d --M 30"),
    ("hull", "landmarks --level 0.3"),
]


@pytest.mark.parametrize(("store", "asked"), QUERIES)
def test_the_three_formats_hold_the_same_result(store, asked, cli, request):
    arguments = ["query", request.getfixturevalue(f"{store}_store"), *asked.split(), "--criterion", "auc", "--format"]
    as_csv = pd.read_csv(io.StringIO(cli(*arguments, "csv").stdout)).replace(np.inf, np.nan)
    as_json = pd.DataFrame(json.loads(cli(*arguments, "json").stdout)).astype(as_csv.dtypes)
    pd.testing.assert_frame_equal(as_csv, as_json)
    assert len(cli(*arguments, "table").stdout.splitlines()) - len(as_csv) in (1, 2)
    assert len(as_csv)


def test_a_query_selects_and_a_printed_table_shows_both_criteria(cover_store, cli):
    asked = ["query", cover_store, "f", "--observer", "svm", "--d", "5", "--N", "9:12"]
    rows = pd.DataFrame(json.loads(cli(*asked, "--format", "json", "--criterion", "threshold").stdout))
    expected = cs.f_surface(cs.open_cube(cover_store).sel(d=5, N=[9, 12]).isel(observer=[3, 4, 5]), "threshold")
    assert rows["f"].tolist() == expected["f"].values.ravel().tolist()
    assert {"f(auc)", "f(threshold)"} <= set(cli(*asked).stdout.split())


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ("f --d 4", "It has 2, 3, 5, 8"),
        ("f --observer mpl", "'mlp'"),
        ("f --d five", "whole numbers"),
        ("fsep", "Cover cube"),
        ("f --M 3", "--N"),
        ("compare", "two observers"),
        ("replay", "Say which N"),
        ("f --trial 400", "0 to 399"),
    ],
)
def test_a_bad_query_names_the_cause(cover_store, cli, asked, cause):
    assert cause in cli("query", cover_store, *asked.split(), code=2).stderr


def test_theory(cli):
    assert cli("theory", "--N", "4", "--d", "2", "--format", "csv").stdout == "N,d,count,f,p\n4,2,14,0.875,0.1875\n"
    assert json.loads(cli("theory", "--N", "1e7", "--d", "4999999", "--format", "json").stdout)[0]["f"] == 0.5
    assert "21.85" in cli("theory", "--M", "100", "--d", "3").stdout


def test_plan_run_status_capacity_and_scaling(cli):
    spec = write_spec({"trials": 50, "d": 3, "N": [6, 8]})
    assert "100 to compute" in cli("plan", spec).stdout
    assert "no store" in cli("status", "spec.zarr", code=2).stderr
    assert cli("run", spec).stdout == "spec.zarr\n"
    assert json.loads(cli("status", "spec.zarr", "--format", "json").stdout)["observers"]["exact"]["done"] == 100
    assert "known to ±" in cli("capacity", spec, "--precision", "0.05").stdout
    timings = pd.read_csv(io.StringIO(cli("scaling", spec, "--workers", "1,2", "--format", "csv").stdout))
    assert timings["trials"].tolist() == [50, 50, 50, 100]
