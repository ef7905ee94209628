import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

import coversweep as cs
from coversweep.sweeps import dispatch
from coversweep.tasks import rational
from coversweep.tasks.hull import contest, curve, extremes, frame
from tests.support import assert_same_cube, brute_extremes, golden, lattice_arrays, standard_error, unimodular

HULL = {"experiment": "one-against-all"}
INTEGERS = {"kind": "integers", "range": 1000}


@pytest.mark.parametrize("case", golden("hard_cases")["one_against_all"], ids=lambda case: case["why"])
def test_hard_cases(case):
    found = cs.one_against_all(case["X"])
    assert np.flatnonzero(found.separable).tolist() == case["separable_rows"]
    assert found.verify()


def test_published_point_sets(shared):
    for case in json.loads((shared / "pointsets" / "expected.json").read_text())["cases"]:
        found = cs.one_against_all(pd.read_csv(shared / "pointsets" / case["file"]))
        assert np.flatnonzero(found.separable).tolist() == case["separable_rows"], case["file"]
        assert found.verify()


@settings(max_examples=300)
@given(lattice_arrays(9), st.booleans(), st.sampled_from([1, 10]))
def test_degenerate_arrays_match_brute_force(integers, nonnegative, divisor):
    found = cs.one_against_all(integers / divisor, nonnegative)
    assert found.separable.tolist() == brute_extremes(integers / divisor, nonnegative)
    assert found.verify()


@given(lattice_arrays(40, 6), st.integers(0, 2**32))
def test_verdicts_survive_row_order_and_integer_affine_maps(X, seed):
    order = np.random.default_rng(seed).permutation(len(X))
    moved = X[order] @ unimodular(X.shape[1], seed) + seed
    np.testing.assert_array_equal(cs.one_against_all(moved).separable, cs.one_against_all(X).separable[order])


@pytest.mark.parametrize("d", [2, 3, 5])
def test_many_points_in_few_dimensions_match_qhull(d):
    X = np.random.default_rng(d).lognormal(size=(40_000, d))
    assert np.flatnonzero(cs.one_against_all(X).separable).tolist() == sorted(ConvexHull(X).vertices)


def with_rates(wins, losses):
    return np.column_stack([wins, losses, games := wins + losses, wins / games, losses / games])


AWKWARD = {
    "flat": lambda r: r.integers(0, 50, (300, 2)) @ r.integers(-3, 4, (2, 6)),
    "nearly flat": lambda r: r.normal(size=(200, 2)) @ r.normal(size=(2, 4)),
    "wild scales": lambda r: r.normal(size=(200, 4)) * [1e-150, 1, 1e150, 1e-9],
    "far away": lambda r: r.integers(0, 30, (200, 3)) + 10**14,
    "constant column": lambda r: np.column_stack([r.normal(size=(200, 3)), np.full(200, 0.1)]),
    "ratings": lambda r: r.integers(1, 6, (600, 5)),
    "bits": lambda r: r.integers(0, 2, (300, 10)),
    "heavy tails": lambda r: r.standard_cauchy((400, 5)),
    "shares": lambda r: r.dirichlet(np.ones(5), 200),
    "wins, losses and their rates": lambda r: with_rates(*r.integers(1, 90, (2, 200))),
    "shares and a total": lambda r: np.column_stack(
        [X := r.random((200, 3)), X.sum(axis=1), p := r.random(200), 1 - p]
    ),
    "a fill value": lambda r: np.vstack([r.random((100, 4)), [9.97e36, 1, 1, 1]]),
    "few rows": lambda r: r.normal(size=(20, 100)),
    "one column": lambda r: r.integers(0, 9000, (5000, 1)),
}


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("kind", AWKWARD)
def test_every_verdict_on_awkward_sets_has_a_proof(kind, nonnegative):
    assert cs.one_against_all(AWKWARD[kind](np.random.default_rng(1)), nonnegative).verify()


def test_a_stray_open_row_does_not_reshape_a_large_set(monkeypatch):
    """Reshaping a million rows in rationals takes minutes and gigabytes."""
    X = np.random.default_rng(0).normal(size=(50_000, 6))
    X[:3] = np.array([[1e-20], [-1e-20], [0]]) * np.eye(6)[1] + 9 * np.eye(6)[0]
    monkeypatch.setattr(contest, "reshape", None)
    assert cs.one_against_all(X).separable[:3].tolist() == [True, True, False]


@pytest.mark.parametrize("nonnegative", [False, True])
def test_shares_that_add_up_to_one_are_proved_in_floats(nonnegative):
    """Under equal weights all rows tie but for rounding, and in rationals each would be compared with all."""
    with mock.patch.object(rational, "Classes", wraps=rational.Classes) as exact_questions:
        found = cs.one_against_all(np.random.default_rng(0).dirichlet(np.ones(7), 1000), nonnegative)
        assert found.weights.dtype == object
    assert exact_questions.call_count < 20


def test_a_rational_verdict_in_a_thin_set_scores_few_rows_exactly():
    X = AWKWARD["shares and a total"](np.random.default_rng(0))
    with mock.patch.object(rational.Classes, "_scores", autospec=True, side_effect=rational.Classes._scores) as scores:
        cs.one_against_all(X, True)
    assert 0 < np.mean([len(call.args[1]) for call in scores.call_args_list]) < len(X) / 20


def test_thin_simplices_are_proved_in_floats(monkeypatch):
    stream = np.random.default_rng(0)
    wide = stream.normal(size=(3000, 5))
    monkeypatch.setattr(contest, "reshape", None)
    found = cs.one_against_all((wide * [1, 1, 1, 1e-9, 1e-9]) @ np.linalg.qr(stream.normal(size=(5, 5)))[0])
    assert np.flatnonzero(found.separable).tolist() == sorted(ConvexHull(wide).vertices)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("digits", [0, 9], ids=["with ties", "without"])
def test_brief_searches_first_change_no_verdict_and_leave_whole_proofs(digits, nonnegative, monkeypatch):
    stream = np.random.default_rng(digits)
    X = np.round(3 * stream.lognormal(size=(2500, 6)) * stream.lognormal(size=(2500, 1)), digits)
    assert frame.is_lopsided(X)
    monkeypatch.setattr(contest, "is_lopsided", lambda points: False)
    plain = cs.one_against_all(X, nonnegative)
    monkeypatch.undo()
    monkeypatch.setattr(extremes, "_are_mostly_enclosed", lambda contest, rows: True)
    monkeypatch.setattr(contest, "_LEAST_EFFORT", 3)
    found = cs.one_against_all(X, nonnegative)
    np.testing.assert_array_equal(found.separable, plain.separable)
    assert found.verify()


def test_verify_notices_a_wrong_verdict():
    found = cs.one_against_all([[0, 0], [2, 0], [0, 2], [1, 1]])
    found.separable[0] = False
    assert not found.verify()


def test_infinity_is_refused_by_row():
    with pytest.raises(cs.InputError, match="row 2"):
        cs.one_against_all([[0, 0], [1, 0], [np.inf, 1]])


@pytest.mark.parametrize(
    ("points", "M", "d", "trials", "expected", "own_error"),
    [
        ("cube", 8, 2, 20_000, 5.398983, 0),
        ("cube", 1000, 2, 300, 18.112863, 0),
        ("gaussian", 100, 3, 500, 21.851783, 0),
        ("gaussian", 500, 12, 60, 471.831258, 0),
        (INTEGERS, 100, 5, 500, 74.0, 0.1),
        (INTEGERS, 500, 12, 60, 496.15, 0.11),
        (INTEGERS, 6400, 12, 6, 0.891 * 6400, 9.6),
        ("sphere", 2000, 4, 2, 2000, 0),
    ],
)
def test_sweeps_agree_with_known_means_within_four_standard_errors(points, M, d, trials, expected, own_error):
    fsep = cs.run(HULL | {"points": points, "M": M, "d": d, "trials": trials}, "s")["fsep"].values.ravel()
    assert abs(fsep.mean() - expected) <= 4 * np.hypot(standard_error(fsep), own_error)


@pytest.mark.parametrize(
    "points", ["ball", {"kind": "integers", "range": 12}, np.random.default_rng(0).random((20_000, 9))], ids=type
)
def test_a_curve_equals_each_size_solved_alone(points):
    cube = cs.run(HULL | {"points": points, "M": [1, 5, 39, 700, 5000, 20_000], "d": [2, 6], "trials": 1}, "s")
    spec = HULL | {"points": points}
    for M in cube["M"].values:
        for d in cube["d"].values:
            assert (
                cube["fsep"].sel(M=M, d=d).values.item()
                == cs.one_against_all(cs.replay(cube, M=M, d=d, spec=spec).X).separable.sum()
            )


@pytest.mark.parametrize("d", [3, 6])
def test_a_trial_spread_over_workers_in_reduced_blocks_gives_the_same_curve(d, monkeypatch):
    spec = HULL | {"points": {"kind": "integers", "range": 60}, "M": [100, 70_000, 150_000], "d": d, "trials": 1}
    cs.run(spec, "whole")
    monkeypatch.setattr(curve, "MOST_VALUES", 30_000)
    monkeypatch.setattr(curve, "_FAN_IN", 2)
    monkeypatch.setattr(dispatch, "_LONG_TRIAL", 0)
    cs.run(spec, "spread", workers=2)
    assert_same_cube("whole", "spread")


def test_fsep_on_a_lattice_peaks_and_falls_to_zero():
    cube = cs.run(
        HULL | {"points": {"kind": "integers", "range": 30}, "M": [10, 100, 1000, 30_000], "d": 2, "trials": 30}, "s"
    )
    assert cs.fsep_landmarks(cube)["M_peak"].values.item() == 100
    assert cube["fsep"].sel(M=30_000).max() == 0


@pytest.mark.parametrize("points", ["gaussian", {"kind": "integers", "range": 9}], ids=str)
@pytest.mark.parametrize("long_trial", [0, 1e9], ids=["spread", "whole"])
def test_probes_get_the_exact_verdicts(points, long_trial, monkeypatch):
    monkeypatch.setattr(dispatch, "_LONG_TRIAL", long_trial)
    spec = HULL | {
        "points": points,
        "M": [500, 150_000],
        "d": 6,
        "trials": 1,
        "observers": [{"kind": "sampled", "probes": 4000}],
    }
    cube = cs.run(spec, "s")
    for M in (500, 150_000):
        hits = cs.one_against_all(cs.replay(cube, M=M).X).separable[:4000].sum()
        assert cube["hits"].sel(M=M).values.item() == hits
        assert cube["fsep"].sel(M=M).values.item() == pytest.approx(hits * M / min(M, 4000))


def test_zero_hits_still_give_an_upper_limit():
    found = cs.fsep_curve(
        cs.run(HULL | {"M": 10**5, "d": 2, "trials": 1, "observers": [{"kind": "sampled", "probes": 20}]}, "s")
    )
    assert found["fsep"].values.item() == 0
    assert 5000 < found["high"].values.item() < 30_000


def test_learners_never_beat_the_exact_count_and_differences_need_fewer_epochs():
    observers = [
        "exact",
        "alpha-perceptron",
        "levenberg-marquardt",
        {"kind": "alpha-perceptron", "input": "rows", "name": "rows"},
        {"kind": "sklearn.linear_model.RidgeClassifier"},
    ]
    cube = cs.run(
        HULL | {"points": {"kind": "integers", "range": 6}, "M": 8, "d": 2, "trials": 25, "observers": observers}, "s"
    ).compute()
    assert (cube["fsep"] <= cube["fsep"].sel(observer="exact")).all()
    assert (cube["fsep"].mean("trial") > 1).all()
    assert (
        cube["epochs_to_win"].sel(observer="alpha-perceptron").mean()
        < cube["epochs_to_win"].sel(observer="rows").mean()
    )
