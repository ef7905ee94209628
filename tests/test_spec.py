import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import coversweep as cs
from coversweep.sweeps.spec import parse_spec
from tests.support import assert_same_cube

GOOD = {"trials": 5, "d": 2, "N": [4, 6]}


@pytest.mark.parametrize(
    ("axes", "cells"),
    [
        ({"N": {"start": 2, "stop": 8, "step": 3}, "d": range(1, 3)}, {1: [2, 5, 8], 2: [2, 5, 8]}),
        ({"N": {"start": 1, "stop": 100, "num": 3, "log": True}, "d": np.array([4, 4])}, {4: [1, 10, 100]}),
        ({"ratio": [0.25, 0.26, 0.75], "d": 2}, {2: [2, 5]}),
        ({"ratio": [1, 2], "N": 10}, {2: [10], 4: [10]}),
    ],
)
def test_axes_round_halves_up_and_merge_repeats(axes, cells):
    assert parse_spec({"trials": 1} | axes).cells == cells


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trails": 5}, "'trails'.*Did you mean 'trials'"),
        ({"trials": 0}, "trials"),
        ({"trials": True}, "trials"),
        ({"ratio": 1}, "exactly two"),
        ({"N": 0}, "N: 0 is below 1"),
        ({"N": 2.5}, "whole"),
        ({"N": []}, "empty"),
        ({"N": {"start": 1, "end": 3}}, "'end'"),
        ({"M": 5}, "one-against-all"),
        ({"labels": "fair"}, "labels"),
        ({"points": "gauss"}, "Did you mean 'gaussian'"),
        ({"points": {"kind": "integers"}}, "range is missing"),
        ({"points": {"file": "absent.csv"}}, "absent.csv"),
        ({"points": np.zeros((3, 9))}, "3 samples"),
        ({"observers": ["svn"]}, "Did you mean 'svm'"),
        ({"observers": ["svm", "svm"]}, "two observers"),
        ({"observers": [{"kind": "mlp", "epoch": 3}]}, "Did you mean 'epochs'"),
        ({"observers": ["sampled"]}, "experiment"),
        ({"observers": [{"kind": "svm", "grid": {"s": [1, -1]}}]}, "greater than 0"),
        ({"observers": ["no.Such"]}, "imported"),
        ({"observers": [{"kind": "sklearn.svm.SVC", "c": 1}]}, "Did you mean 'C'"),
        ({"labels": "exhaustive", "N": 40}, "24"),
        ({"N": 10**9, "d": 1000}, "memory"),
        ({"trials": 10**12, "N": range(1, 500), "observers": "mlp"}, "disk"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_by_name_before_anything_is_written(change, message):
    with pytest.raises(cs.InputError, match=message):
        cs.run(GOOD | change, "store")
    assert not os.listdir()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"], ids=repr)
def test_a_resaved_spec_reads_the_same(encoding, newline):
    Path("s.toml").write_text("# Größe\ntrials = 5\n\nd = 2\nN = [4, 6]\n", encoding, newline=newline)
    assert parse_spec("s.toml").record == GOOD


def test_a_data_file_is_found_beside_the_spec_either_way_round():
    frame = pd.DataFrame(np.random.default_rng(0).random((9, 5)).round(4), [f"s{i}" for i in range(9)], list("abcde"))
    os.mkdir("in")
    frame.T.to_csv("in/turned.tsv.gz", sep="\t")
    Path("in/s.toml").write_text(
        'trials = 5\nd = 2\nN = [4, 6]\npoints = { file = "turned.tsv.gz", samples = "columns" }'
    )
    X, _ = cs.replay(cs.run("in/s.toml", "file"), N=6, trial=1)
    cs.run(GOOD | {"points": frame}, "frame")
    assert_same_cube("file", "frame")
    assert len(np.unique(X)) == 12
    assert np.isin(X, frame).all()


def test_a_plan_counts_what_is_left():
    cs.run(GOOD, "s")
    plan = cs.plan(GOOD | {"trials": 8}, "s")
    assert (plan.cells, plan.outcomes, plan.remaining) == (2, 16, 6)
