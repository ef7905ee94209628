import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numba.core.compiler_lock import global_compiler_lock

import coversweep as cs
from coversweep.storage import journal
from coversweep.storage.location import locate
from coversweep.sweeps.graphs import run_node
from coversweep.tasks import streams
from coversweep.tasks.observers.trained import Perceptron
from coversweep.tasks.steps import Call
from tests.support import ROOT, assert_same_cube

SPEC = {
    "trials": 300,
    "d": [2, 7],
    "N": [3, 8, 20, 1100],
    "observers": ["exact", {"kind": "perceptron", "epochs": 20}, "mlp"],
}
SMALL = {"trials": 20, "d": 2, "N": [4, 6], "observers": ["perceptron"]}


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_cube_is_the_same_for_one_worker_for_two_and_grown_in_steps():
    cs.run(SPEC, "one", workers=1)
    cs.run(SPEC, "two", workers=2)
    for step in ({"trials": 7, "N": 20, "d": 7, "observers": ["mlp"]}, {"trials": 130, "N": [8, 1100]}, {}):
        cs.run(SPEC | step, "grown")
    assert_same_cube("one", "two")
    assert_same_cube("one", "grown")


def test_only_what_is_new_is_computed():
    cs.run(SMALL, "s")
    before = files("s")
    cs.run(SMALL, "s")
    assert files("s") == before
    cs.run(SMALL | {"observers": ["perceptron", "exact"]}, "s")
    assert list(journal.timings(locate("s"))[-1]["observers"]) == ["exact"]


@pytest.mark.parametrize("spec", [SMALL, {"experiment": "one-against-all", "trials": 3, "d": 2, "M": [5, 9]}])
def test_plain_xarray_reads_the_same_values(spec):
    cs.run(spec | {"d": 5, "trials": 2}, "s")
    ours, plain = cs.run(spec, "s"), xr.open_zarr("s").sortby("d")
    for name in ours:
        np.testing.assert_array_equal(plain[name], ours[name])
    assert plain["status"].attrs["flag_meanings"].split()[3] == "raised"
    assert plain["status"].count("trial").values.ravel().tolist() == [spec["trials"], 2] * 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed is 0 in the store, but 1"),
        ({"points": "ball"}, "points"),
        ({"labels": "planted"}, "labels"),
        ({"observers": [{"kind": "perceptron", "epochs": 9}]}, "epochs is 1000"),
        ({"observers": [{"kind": "mlp", "name": "perceptron"}]}, "kind"),
    ],
)
def test_a_contradicting_spec_is_refused_and_changes_nothing(change, message):
    cs.run(SMALL, "s")
    before = files("s")
    with pytest.raises(cs.StoreError, match=message):
        cs.run(SMALL | change, "s")
    assert files("s") == before


def test_changed_data_algorithm_or_random_streams_are_refused(monkeypatch):
    data = np.random.default_rng(0).random((9, 3))
    cs.run(SMALL | {"points": data}, "s")
    with pytest.raises(cs.StoreError, match="data have changed"):
        cs.run(SMALL | {"points": data + 1e-12}, "s")
    monkeypatch.setattr(Perceptron, "version", 2)
    with pytest.raises(cs.StoreError, match="algorithm version"):
        cs.run(SMALL | {"points": data}, "s")
    root = Path("s/zarr.json")
    root.write_text(root.read_text().replace(streams.fingerprint(), "0" * 16))
    with pytest.raises(cs.StoreError, match="other random numbers"):
        cs.run(SMALL | {"points": data}, "s")


@pytest.mark.parametrize("name", ["thesis.tex", "zarr.json"])
def test_a_folder_that_is_not_ours_is_left_alone(name):
    os.mkdir("s")
    Path("s", name).write_text("{}")
    with pytest.raises(cs.StoreError, match="not a coversweep store"):
        cs.run(SMALL, "s")
    assert os.listdir("s") == [name]


def test_a_later_format_asks_for_an_upgrade():
    cs.run(SMALL, "s")
    root = json.loads(Path("s/zarr.json").read_text())
    root["attributes"]["coversweep_format"] = 99
    Path("s/zarr.json").write_text(json.dumps(root))
    with pytest.raises(cs.StoreError, match="Upgrade"):
        cs.open_cube("s")


def test_a_store_of_format_1_opens_whole_and_grows():
    shutil.unpack_archive(ROOT / "tests" / "data" / "format-1.zip", "old")
    spec = json.loads(cs.open_cube("old").attrs["provenance"])["runs"][0]["spec"]
    fresh = cs.run(spec, "new")
    xr.testing.assert_allclose(cs.open_cube("old").compute(), fresh.compute())
    assert cs.run(spec | {"trials": 30}, "old")["status"].notnull().all()


DAMAGE = {
    "truncated": lambda old: old[: len(old) // 2],
    "empty": lambda old: b"",
    "flipped": lambda old: old[:-6] + bytes([old[-6] ^ 1]) + old[-5:],
}


@pytest.mark.parametrize("variable", ["separated", "status"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_chunk_is_named_cleared_and_computed_again(damage, variable, cli):
    cs.run(SMALL, "right")
    cs.run(SMALL, "s")
    chunk = next(Path("s", variable).glob("c.*"))
    chunk.write_bytes(DAMAGE[damage](chunk.read_bytes()))
    asked = ["query", "s", "f"] if variable == "separated" else ["status", "s"]
    assert f"{variable}/{chunk.name}" in cli(*asked, code=2).stderr
    assert chunk.name in cli("repair", "s").stdout
    cs.run(SMALL, "s")
    assert_same_cube("s", "right")


def test_repair_notices_values_that_a_power_cut_lost():
    from coversweep.storage.inventory import repair

    cs.run(SMALL, "s")
    next(Path("s/errors").glob("c.*")).unlink()
    assert len(repair(locate("s"))) == 1
    assert cs.run(SMALL, "s")["errors"].notnull().all()


def test_compiling_does_not_count_as_a_tasks_time():
    def compiling():
        with global_compiler_lock, global_compiler_lock:
            time.sleep(0.5)
        time.sleep(0.01)

    cs.separate([[0], [1]], [0, 1])
    began = time.perf_counter()
    counted = run_node(Call(compiling)).seconds
    assert 0.01 <= counted <= time.perf_counter() - began - 0.5
