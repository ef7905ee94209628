import contextlib
import signal

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import coversweep as cs
from coversweep.cli import main
from tests.faults import LONG
from tests.processes import Processes
from tests.support import SHARED

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background job, children would inherit its neglect


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the reference data are not in {SHARED}")
    return SHARED


@pytest.fixture
def cli():
    """Run a command in this process, and check its exit code. An unexpected exception fails the test."""

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, prog_name="coversweep")
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def cover_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("cover") / "cover.zarr"
    observers = ["exact", "perceptron", "mlp", {"kind": "svm", "grid": {"s": [0.5, 1, 2]}}]
    cs.run(
        {"trials": 400, "d": [2, 3, 5, 8], "ratio": {"start": 0.5, "stop": 2, "num": 7}, "observers": observers}, store
    )
    return store


@pytest.fixture(scope="session")
def hull_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("hull") / "hull.zarr"
    cs.run({"experiment": "one-against-all", "trials": 200, "d": [2, 3, 5], "M": [4, 10, 30, 100, 300]}, store)
    return store


@pytest.fixture
def processes():
    with contextlib.closing(Processes()) as started:
        yield started


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """The undisturbed cube of the fault tests."""
    store = tmp_path_factory.mktemp("reference") / "reference.zarr"
    cs.run(LONG, store)
    return store
