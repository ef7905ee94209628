import dask
import numpy as np
import pytest
import xarray as xr
from scipy.stats import binomtest

import coversweep as cs
from coversweep.storage.chunks import Chunks
from coversweep.storage.query.complexity import curve_crossing
from coversweep.storage.query.tally import GROUPS, Tally
from coversweep.tasks.observers.exact import Exact
from coversweep.tasks.samples import Batch
from coversweep.tasks.sources import Gaussian


@pytest.fixture
def cube(cover_store):
    return cs.open_cube(cover_store)


SELECTIONS = {
    "all": lambda cube: cube,
    "scalars": lambda cube: cube.sel(d=5, observer="mlp"),
    "lists": lambda cube: cube.sel(d=[8, 2], N=[18, 6], observer=["mlp", "exact"]),
    "trials": lambda cube: cube.isel(trial=slice(7, 333)),
    "strided": lambda cube: cube.sel(d=3).isel(trial=slice(0, None, 3)),
    "loaded": lambda cube: cube.sel(d=5).compute(),
    "masked": lambda cube: cube.sel(d=5).where(cube["trial"] > 99),
}


@pytest.mark.parametrize("selection", SELECTIONS)
def test_surfaces_equal_plain_means_on_any_selection(cube, selection):
    part = SELECTIONS[selection](cube)
    plain, tolerance = part.compute(), {"rtol": 1e-6}
    np.testing.assert_allclose(cs.f_surface(part)["f"], plain["separated"].mean("trial"), **tolerance)
    np.testing.assert_allclose(cs.auc_surface(part)["auc"], plain["auc"].mean("trial"), **tolerance)
    clean = (plain["errors"] == 0).where(plain["errors"].notnull(), plain["separated"])
    np.testing.assert_allclose(cs.f_surface(part, "threshold")["f"], clean.mean("trial"), **tolerance)


def test_the_interval_of_f_is_wilsons(cube):
    found = cs.f_surface(cube.sel(observer="exact", N=12, d=5)).compute()
    expected = binomtest(round(float(found["f"]) * 400), 400).proportion_ci(method="wilson")
    assert (found["low"], found["high"], found["ideal"]) == pytest.approx((*expected, 0.5))


def test_queries_are_lazy_and_a_selection_reads_only_its_own_chunks(cube, monkeypatch):
    read, places = Chunks.read, []
    monkeypatch.setattr(Chunks, "read", lambda self, name, place: places.append(place) or read(self, name, place))
    results = [query(cube.sel(observer="mlp", d=5)) for query in (cs.f_surface, cs.auc_surface, cs.complexity)]
    cs.tuning(cube), cs.compare(cube, "exact", "mlp")
    assert not places
    dask.compute(results)
    assert {(place.observer, place.d) for place in places} == {(2, 2)}


def test_a_grid_that_misses_the_crossing_says_on_which_side(cube):
    exact = cube.sel(observer="exact", d=5)
    for sizes, side in ((slice(9), "above the grid"), (slice(15, None), "below the grid")):
        found = cs.complexity(exact.sel(N=sizes)).compute()
        assert found["crossing"] == side
        assert np.isnan(found["index"])


def test_a_step_too_coarse_to_resolve_widens_the_interval_to_its_ends():
    found = cs.complexity(cs.run({"trials": 3000, "d": 25, "N": [30, 90]}, "s")).compute().squeeze()
    assert (found["low"] * 52, found["high"] * 52) == pytest.approx((30, 90))


@pytest.mark.parametrize("sizes", [[3, 9, 16, 22, 29, 35], [7, 10, 13, 17], [9, 11, 13, 15]], ids=str)
def test_the_interval_of_the_index_covers_one_over_a_thousand_seeds(sizes):
    sizes, found = np.array(sizes), []
    cells = np.column_stack([np.zeros_like(sizes), np.arange(len(sizes)), np.zeros_like(sizes)])
    for seed in range(1000):
        hits = Exact().observe(Batch(Gaussian(), "random", seed, 5, sizes, range(GROUPS))).values["separated"] * 1.0
        crossing = curve_crossing(sizes, np.array([5]), Tally(cells, np.ones_like(hits), hits, hits, 0 * hits))[0]
        found.append((crossing.value, crossing.low, crossing.high))
    index, low, high = np.array(found).T
    assert np.mean((low <= 1) & (high >= 1)) >= 0.92
    if np.diff(sizes).max() <= 4:
        assert np.mean(high - low) <= 2 * (2 * 1.96 * index.std())


def test_failed_trials_widen_every_interval(cube):
    whole = cube.sel(d=5).compute()
    failed = whole["trial"] % 5 == 0
    hurt = whole.where(~failed).assign(status=whole["status"].where(~failed | whole["status"].isnull(), 3))
    queries = [
        lambda cube: cs.f_surface(cube.sel(observer="mlp", N=12)),
        lambda cube: cs.auc_surface(cube.sel(observer="mlp", N=12)),
        lambda cube: cs.complexity(cube.sel(observer="exact")),
        lambda cube: cs.tuning(cube).isel(family=0, s=0),
        lambda cube: cs.compare(cube, "exact", "mlp").sel(N=12),
    ]
    for query in queries:
        before, after = query(whole).compute(), query(hurt).compute()
        assert after["failed"] > 0
        assert after["high"] - after["low"] > 1.5 * (before["high"] - before["low"])


def test_tuning_finds_an_interior_optimum_or_says_that_there_is_none(cube):
    assert "no interior optimum" in cs.tuning(cube)["finding"].values.item()
    observers = [{"kind": "mlp", "grid": {"learning_rate": [0.001, 0.075, 0.5]}}]
    tuned = cs.tuning(cs.run({"trials": 300, "d": 5, "N": [9, 20], "labels": "planted", "observers": observers}, "s"))
    assert tuned["best"].values.item() == 0.075


def test_a_comparison_is_paired(cube):
    part = cube.sel(d=5, N=12).compute()
    found, alone = cs.compare(part, "exact", "perceptron").compute(), cs.f_surface(part).compute()
    assert found["difference"] == pytest.approx(float(alone["f"][0] - alone["f"][1]))
    assert found["high"] - found["low"] < (alone["high"] - alone["low"])[0] / 2


def test_replay_and_roc_give_back_the_stored_trial(cube):
    for trial in range(10):
        stored = cube.sel(N=18, d=8, trial=trial).compute()
        assert cs.separate(*cs.replay(cube, "exact", 18, 8, trial)).separable == stored["separated"][0]
        assert float(cs.roc(cube, "mlp", 18, 8, trial)["auc"]) == pytest.approx(float(stored["auc"][2]))


def test_fsep_curve_equals_plain_statistics(hull_store):
    cube = cs.open_cube(hull_store)
    found, plain = cs.fsep_curve(cube).compute(), cube["fsep"].compute()
    xr.testing.assert_allclose(found["fsep"], plain.mean("trial").drop_attrs())
    np.testing.assert_allclose(found["sd"], plain.std("trial", ddof=1), atol=1e-9)
    assert found["slope"].sel(M=300, d=3).item() == pytest.approx(
        float(np.diff(found["fsep"].sel(M=[100, 300], d=3)).item()) / 200
    )
    half = cs.fsep_landmarks(cube.sel(d=3))["M_level"].values.item()
    assert cs.theory.expected_vertices(round(half), 3) / round(half) == pytest.approx(0.5, abs=0.02)


def test_the_wrong_query_names_the_right_one(cube, hull_store):
    with pytest.raises(cs.InputError, match="fsep_curve"):
        cs.f_surface(cs.open_cube(hull_store))
    with pytest.raises(cs.InputError, match="f_surface"):
        cs.fsep_curve(cube)


def test_capacity_reaches_its_precision_grows_an_ordinary_cube_and_resumes():
    found = cs.capacity({"d": 10}, "s", 0.02).squeeze()
    assert found["index"] == pytest.approx(1, abs=0.04)
    assert found["high"] - found["low"] <= 0.04 * found["index"]
    assert cs.complexity(cs.open_cube("s"))["index"].values.item() == found["index"]
    assert cs.capacity({"d": 10}, "s", 0.02)["trials"].item() == found["trials"]
    assert "budget" in cs.capacity({"d": 10}, "t", 0.001, budget=2000)["finding"].item()


def test_capacity_ends_when_f_never_falls():
    found = cs.capacity(
        {"d": 2, "observers": [{"kind": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 1}]}, "s"
    )
    assert "stays above 1/2" in found["finding"].item()
    assert np.isnan(found["index"].item())
