import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import coversweep as cs
from tests.support import assert_same_cube, write_spec

SMALL = {"trials": 12, "d": 3, "N": 12}
MODULE = """
class Mean:
    def fit(self, X, y):
        self.w = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
        return self

    def decision_function(self, X):
        return X @ self.w
"""


class Moody:
    """Fails on some samples, for as long as a file exists."""

    def __init__(self, mood, flag):
        self.mood, self.flag = mood, flag

    def fit(self, X, y):
        if X[0, 0] > 0.7 and os.path.exists(self.flag):
            {"raise": lambda: 1 / 0, "hang": lambda: time.sleep(60), "crash": lambda: os._exit(3)}[self.mood]()
        return self

    def predict(self, X):
        return X[:, 0] > 0


def test_scores_are_those_of_a_plain_fit():
    scorers = {
        "Pipeline": (make_pipeline(StandardScaler(), LogisticRegression()), lambda fit, X: fit.decision_function(X)),
        "GaussianNB": (GaussianNB(), lambda fit, X: fit.predict_proba(X)[:, 1]),
    }
    cube = cs.run(SMALL | {"observers": [estimator for estimator, _ in scorers.values()]}, "s").compute()
    for label, (estimator, score) in scorers.items():
        for trial in range(12):
            X, y = cs.replay(cube, label, 12, 3, trial)
            stored = cube.sel(observer=label, trial=trial)
            assert stored["auc"].item() == pytest.approx(roc_auc_score(y, score(estimator.fit(X, y), X)))
            assert stored["errors"].item() == (estimator.predict(X) != y).sum()


def test_a_fit_that_does_not_converge_is_recorded_so():
    cube = cs.run(SMALL | {"observers": [{"kind": LogisticRegression(), "grid": {"max_iter": [1, 1000]}}]}, "s")
    assert cube["status"].mean("trial").values.ravel().tolist() == [1, 0]


def test_a_random_estimator_is_seeded_from_the_trial():
    cs.run(SMALL | {"observers": [SGDClassifier(max_iter=2)]}, "a", workers=1)
    for trials in (5, 12):
        cs.run(SMALL | {"trials": trials, "observers": [SGDClassifier(max_iter=2)]}, "b", workers=2)
    assert_same_cube("a", "b")


@pytest.mark.parametrize(
    ("mood", "status", "reason"), [("raise", 3, "ZeroDivisionError"), ("crash", 4, "code 3"), ("hang", 5, "timeout")]
)
def test_a_failure_costs_only_its_trial_and_is_retried(mood, status, reason, cli):
    flag = Path("flag").absolute()
    flag.touch()
    spec = SMALL | {"observers": [{"kind": Moody(mood, str(flag)), "timeout": 0.5}]}
    cube = cs.run(spec, "s").compute()
    bad = np.array([cs.replay(cube, trial=trial).X[0, 0] > 0.7 for trial in range(12)])
    assert 0 < bad.sum() < 12
    np.testing.assert_array_equal(cube["status"].values.ravel(), bad * status)
    np.testing.assert_array_equal(cube["separated"].isnull().values.ravel(), bad)
    found = cs.f_surface(cube).squeeze()
    assert (found["failed"], found["trials"]) == (bad.sum(), 12 - bad.sum())
    assert found["high"] > bad.mean()
    assert reason in json.loads(cli("status", "s", "--format", "json").stdout)["failures"][0]["reason"]
    flag.unlink()
    assert (cs.run(spec, "s")["status"] == 0).all()


def test_an_estimator_that_always_fails_stops_early_with_its_own_message(cli):
    Path("broken.py").write_text(MODULE.replace("return self\n", "raise KeyError('no such luck')\n"))
    spec = write_spec(SMALL | {"trials": 100_000, "observers": ["broken.Mean", "exact"]})
    assert "no such luck" in cli("run", spec, code=1).stderr
    counts = cs.open_cube("spec.zarr")["status"].count("trial").squeeze()
    assert counts.sel(observer="Mean") < 1000
    assert counts.sel(observer="exact") == 100_000


def test_an_estimator_that_always_hangs_is_given_up_after_few_fits(cli):
    Path("slow.py").write_text(MODULE.replace("return self\n", "__import__('time').sleep(60)\n"))
    observer = {"kind": "slow.Mean", "timeout": 0.05}
    spec = write_spec({"trials": 1000, "d": 3, "N": list(range(20, 41)), "observers": [observer]})
    assert "timeout" in cli("run", spec, "--workers", "1", code=1).stderr
    assert cs.open_cube("spec.zarr")["status"].count() <= 30


def test_a_bad_first_trial_does_not_end_the_sweep():
    spec = SMALL | {"seed": 3, "N": range(10, 31), "observers": [Moody("raise", os.getcwd())]}
    failed = (cs.run(spec, "s", workers=1)["status"] == 3).squeeze().transpose("trial", "N").values
    assert failed[:2].all()
    assert not failed[2].any()


def test_changed_code_or_parameters_are_never_mixed_with_stored_results(processes):
    Path("mine.py").write_text(MODULE)
    spec = write_spec(SMALL | {"observers": ["mine.Mean"]})
    processes.run("run", spec)
    Path("mine.py").write_text("# a comment changes nothing\n" + MODULE)
    assert "already holds" in processes.run("run", spec)
    Path("mine.py").write_text(MODULE.replace("X @ self.w", "X @ self.w + 1"))
    assert "code and parameters" in processes.run("run", spec, code=2)
    cs.run(SMALL | {"observers": [LogisticRegression(C=1)]}, "s")
    with pytest.raises(cs.StoreError, match="C=2"):
        cs.run(SMALL | {"observers": [LogisticRegression(C=2)]}, "s")


@pytest.mark.parametrize("line", ["import aid; f = aid.f", "from aid import f", "from kit import part; f = part.f"])
def test_a_change_in_a_module_that_fit_imports_is_noticed(line, processes):
    """The folder is not the working one, which Python itself would search."""
    Path("study/kit").mkdir(parents=True)
    Path("study/mine.py").write_text(MODULE.replace("return X @ self.w", f"{line}; return f(X @ self.w)"))
    spec = Path(write_spec(SMALL | {"observers": ["mine.Mean"]})).rename("study/spec.toml")
    for body, code in (("x", 0), ("-x + 0", 2)):
        for name in ("study/aid.py", "study/kit/part.py"):
            Path(name).write_text(f"def f(x):\n    return {body}\n")
        said = processes.run("run", spec, code=code)
    assert "code and parameters" in said


def test_a_grid_gives_labels_and_coordinates():
    cube = cs.run(SMALL | {"observers": [{"kind": "sklearn.svm.SVC", "grid": {"C": [0.5, 2], "kernel": ["rbf"]}}]}, "s")
    assert cube["observer"].values.tolist() == ["SVC(C=0.5, kernel=rbf)", "SVC(C=2, kernel=rbf)"]
    assert cube["C"].values.tolist() == [0.5, 2]
