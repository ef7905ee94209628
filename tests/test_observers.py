import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom
from sklearn.linear_model import Perceptron as ReferencePerceptron
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import coversweep as cs
from coversweep.tasks.kernels import svm
from coversweep.tasks.kernels.mlp import Training, train_nets
from coversweep.tasks.kernels.scoring import grade, standardized
from coversweep.tasks.observers.registry import BUILT_IN
from coversweep.tasks.observers.trained import Mlp, Perceptron, Svm
from coversweep.tasks.samples import Batch, Samples
from coversweep.tasks.sources import Gaussian
from tests.support import FALSE_ALARMS, assert_binomial, golden


def one_sample(X, y):
    return Samples(np.array([X], float), np.where(np.array([y]) > 0, 1.0, -1.0), 0, np.arange(1))


def observed(observer, N, d, trials, labels="random"):
    return observer.observe(Batch(Gaussian(), labels, 0, d, np.array(N), trials)).values


@pytest.mark.parametrize("kind", [kind for kinds in BUILT_IN.values() for kind in kinds.values()])
def test_an_outcome_does_not_depend_on_what_is_computed_with_it(kind):
    observer = kind(probes=9) if kind.kind == "sampled" else kind()
    whole, part = observed(observer, [1, 2, 9, 14, 50], 4, range(21)), observed(observer, [9, 14], 4, range(5, 16))
    for name, values in part.items():
        assert whole[name].shape == (5, 21)
        np.testing.assert_array_equal(whole[name][2:4, 5:16], values)


@pytest.mark.parametrize("points", ["gaussian", "ball", "sphere", {"kind": "cube", "low": 5, "high": 6}], ids=str)
def test_exact_agrees_with_the_theorem(points):
    found = cs.f_surface(
        cs.run({"points": points, "trials": 4000, "d": [2, 5, 25], "ratio": [0.5, 0.75, 1, 1.25, 2]}, "s")
    )
    cells = found.to_dataframe().dropna()
    assert_binomial((cells["f"] * 4000).round().to_numpy(), 4000, cells["ideal"].to_numpy())


def test_ties_keep_f_under_the_theorem():
    cube = cs.run({"points": {"kind": "integers", "range": 2}, "trials": 4000, "d": 5, "N": 12}, "s")
    assert cs.f_surface(cube)["f"].values.item() == pytest.approx(0.17, abs=0.03)


@pytest.mark.parametrize(
    "points", ["cube", {"kind": "integers", "range": 3}, np.random.default_rng(0).random((99, 9)) + 50], ids=type
)
def test_planted_labels_are_separable_and_mixed(points):
    spec = {"points": points, "labels": "planted", "trials": 200, "d": 4, "N": 60, "observers": ["exact", "mlp"]}
    cube = cs.run(spec, "s")
    assert (cube["separated"].sel(observer="exact") == 1).all()
    assert cube["auc"].sel(observer="mlp").notnull().all()


def test_exhaustive_labels_give_covers_counts():
    cube = cs.run({"labels": "exhaustive", "trials": 2, "d": [1, 2, 3], "N": [*range(1, 9), 20]}, "s").compute()
    for d in (1, 2, 3):
        assert cube["count"].sel(d=d).values[0].T.tolist() == [[cs.theory.count(N, d) for N in cube["N"].values]] * 2


def test_exhaustive_labels_for_a_trained_observer():
    cube = cs.run({"labels": "exhaustive", "trials": 9, "d": 2, "N": 5, "observers": ["perceptron"]}, "s")
    assert 20 <= cube["count"].mean() <= cube["count"].max() == 22


@pytest.mark.parametrize("margin", [0.25, 0.5, 1])
def test_capacity_with_a_margin_is_gardners(margin):
    expected = cs.theory.gardner_capacity(margin) * 125
    spec = {
        "trials": 150,
        "d": 125,
        "N": np.arange(0.85, 1.2, 0.03) * expected,
        "observers": [{"kind": "exact", "margin": margin}],
    }
    assert cs.complexity(cs.run(spec, "s"))["N_half"].values.item() == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(("N", "d"), [(12, 5), (60, 25), (200, 3)])
def test_the_perceptron_takes_the_steps_of_scikit_learns(N, d):
    stream = np.random.default_rng(N)
    X, y = stream.integers(-9, 10, (N, d)), stream.integers(0, 2, N)
    reference = ReferencePerceptron(max_iter=30, tol=None, shuffle=False).fit(X, y)
    np.testing.assert_array_equal(
        Perceptron(epochs=30).scores(one_sample(X, y)).scores[0], reference.decision_function(X)
    )


def flat(net):
    hidden = np.column_stack([net["hidden_weights"], net["hidden_bias"]])
    return np.concatenate([hidden.ravel(), net["output_weights"], [net["output_bias"]]])


@pytest.mark.parametrize("case", golden("amore_golden")["cases"], ids=lambda case: case["name"])
def test_the_mlp_matches_amore(case):
    parameters = flat(case["initial"])[None]
    training = Training(
        case["learning_rate"], float(case["momentum"]), case["epochs"], case["output_activation"] == "tansig"
    )
    outputs = train_nets(np.array([case["X"]], float), np.array([case["y"]], float), parameters, training)
    np.testing.assert_allclose(parameters[0], flat(case["final"]), atol=1e-7)
    np.testing.assert_allclose(outputs[0], case["outputs"], atol=1e-7)


def test_a_net_that_diverges_is_recorded_so_and_not_separated():
    found = observed(Mlp(learning_rate=50), [30], 5, range(16))
    assert (found["status"] == 2).all()
    assert (found["separated"] == 0).all()


@pytest.mark.parametrize(("level", "slack"), [("tight", 1e-5), ("default", 5e-3)])
@pytest.mark.parametrize("case", golden("e1071_golden")["cases"], ids=lambda case: case["name"])
def test_the_svm_matches_e1071(case, level, slack):
    expected, y, regression = case[level], np.array(case["y"]), case["type"] == "eps-regression"
    low = y.min()
    # Where nothing is scaled the targets keep their units, and ours are ±1.
    units = 2 / np.ptp(y) if regression and not expected["inputs_scaled"] else 1
    observer = Svm(
        s=case["gamma"] * len(case["X"][0]),
        cost=case["cost"] * units,
        epsilon=case["epsilon"] * units,
        tolerance=expected["tolerance"],
        mode="regression" if regression else "classification",
        standardize=expected["inputs_scaled"],
    )
    scores = observer.scores(one_sample(case["X"], y > low)).scores[0]
    if regression:
        np.testing.assert_allclose(low + (scores + 1) / 2 * np.ptp(y), expected["fitted"], atol=slack)
    else:
        np.testing.assert_allclose(scores * (1 if y[0] > low else -1), expected["decision_values"], atol=slack)


def test_the_svm_is_right_when_its_kernel_rows_do_not_all_fit(monkeypatch):
    monkeypatch.setattr(svm, "CACHE_BYTES", 1)
    stream = np.random.default_rng(0)
    X, y = stream.normal(size=(90, 4)), stream.integers(0, 2, 90)
    scores = Svm(standardize=False, tolerance=1e-8).scores(one_sample(X, y)).scores[0]
    np.testing.assert_allclose(scores, SVC(gamma=0.25, tol=1e-8).fit(X, y).decision_function(X), atol=1e-4)


def test_a_constant_column_is_left_as_it_is_and_the_others_are_standardised():
    np.testing.assert_allclose(standardized(np.array([[[1.0, 7], [2, 7], [3, 7]]]))[0], [[-1, 7], [0, 7], [1, 7]])


def test_grading_counts_ties_and_non_finite_scores_against_the_observer():
    y = np.array([[1.0, 1, -1, -1]] * 4 + [[1.0] * 4])
    scores = np.array([[3.0, 2, 1, 0], [3, 1, 1, 0], [np.inf, 1, -1, -2], [1, -3, 2, -4], [-1, -1, -1, -1]])
    separated, errors, auc = grade(scores, y, 0.0)
    assert separated.tolist() == [1, 0, 0, 0, 1]
    assert errors.tolist() == [2, 2, 1, 2, 0]
    assert auc[[0, 1, 3]].tolist() == [roc_auc_score(y[row], scores[row]) for row in (0, 1, 3)]
    assert np.isnan(auc[4])


TABLES = {
    "f_perceptron": lambda row: Perceptron(epochs=row["max_epochs"]),
    "f_mlp": lambda row: Mlp(epochs=row["epochs"]),
    "f_svm": lambda row: Svm(mode="regression" if "regression" in row["svm_type"] else "classification"),
    "mlp_learning_rate_sweep": lambda row: Mlp(epochs=row["epochs"], learning_rate=row["learning_rate"]),
    "svm_scale_sweep": lambda row: Svm(
        s=row["s"], mode="regression" if "regression" in row["svm_type"] else "classification"
    ),
}


def our_trials(observer, row):
    """Whether each was separated, by threshold and by AUC. The tuning tables draw N and d, and need both classes."""
    if "N" in row:
        found = observed(observer, [row["N"]], row["d"], range(row["trials"]))
        return found["errors"][0] == 0, found["separated"][0] == 1
    labels = row.get("labels", "planted")
    cells = [observed(observer, [N], d, range(8 * N, 8 * N + 8), labels) for N in range(3, 28) for d in range(3, 10)]
    found = {name: np.concatenate([cell[name][0] for cell in cells]) for name in cells[0]}
    mixed = ~np.isnan(found["auc"])
    return found["errors"][mixed] == 0, found["separated"][mixed] == 1


@pytest.mark.parametrize("table", TABLES)
def test_f_agrees_with_independent_tables_by_fishers_test(table, shared):
    tails = []
    for row in pd.read_csv(shared / "observers" / f"{table}.csv").to_dict("records"):
        by_threshold, by_auc = our_trials(TABLES[table](row), row)
        for name, ours in {
            "separated": by_threshold,
            "separated_threshold": by_threshold,
            "separated_auc": by_auc,
        }.items():
            if name in row:
                pooled = hypergeom(len(ours) + row["trials"], ours.sum() + row[name], len(ours))
                tails.append((min(pooled.cdf(ours.sum()), pooled.sf(ours.sum() - 1)), name, ours.mean(), str(row)))
    assert min(tails)[0] > FALSE_ALARMS / len(TABLES) / 2 / len(tails), min(tails)


@pytest.mark.parametrize(("name", "N"), [("bladder_expression", 57), ("hess_mda133_1400probes_expression", 130)])
def test_exact_agrees_with_the_theorem_on_microarrays(name, N, shared, cli):
    from tests.support import write_spec

    points = {"file": str(shared / "microarray" / f"{name}.tsv.gz"), "samples": "columns"}
    cli(
        "run",
        write_spec(
            {
                "points": points,
                "trials": 500,
                "N": N,
                "ratio": [0.8, 0.9, 1, 1.1, 1.2],
                "observers": ["exact", "perceptron"],
            }
        ),
    )
    cube = cs.open_cube("spec.zarr").compute()
    separated = cube["separated"].sel(observer="exact", N=N)
    assert_binomial(separated.sum("trial").values, 500, cs.theory.fraction(N, cube["d"].values))
    assert (cube["separated"].sel(observer="perceptron") <= separated).all()
    assert cs.complexity(cube)["d_half"].sel(observer="exact").values.item() == pytest.approx(N / 2 - 1, rel=0.04)
