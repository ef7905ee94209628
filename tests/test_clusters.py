"""Clusters on loopback, with real processes and TLS."""

import json
import re
import socket
import ssl
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import coversweep as cs
from coversweep.reporting.status import Status
from coversweep.sweeps import environment
from coversweep.sweeps.clusters.connect import connected
from coversweep.tasks.sources import RealData
from tests.faults import LONG
from tests.processes import done, family, finish, listening, wait_for, wait_for_progress
from tests.support import assert_no_wrong_value, assert_same_cube, write_spec


class ByHand:
    def __init__(self, processes):
        self.processes = processes
        self.scheduler = processes.start("scheduler", "--host", "127.0.0.1", "--port", 0, "--keys", "keys")
        self.address = wait_for(lambda: re.search(r"^tls://\S+", self.scheduler.said(), re.MULTILINE))[0]

    def worker(self, *arguments, **options):
        return self.processes.start("worker", self.address, "--keys", "keys", "--threads", 1, *arguments, **options)

    def driver(self, spec):
        return self.processes.start(
            "run", write_spec(spec), "--store", "s", "--scheduler", self.address, "--keys", "keys"
        )


@pytest.fixture
def cluster(processes, cli):
    cli("keys", "keys")
    return ByHand(processes)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local, Client(local, set_as_default=False) as started:
        yield started


def count_receptions():
    receive, RealData.receptions = RealData.receive, []
    RealData.receive = lambda values: RealData.receptions.append(1) or receive(values)


def test_a_client_gives_the_same_cube_and_each_worker_gets_the_data_once(client):
    spec = {"points": np.random.default_rng(0).random((60, 500)), "trials": 150, "d": [3, 9, 20], "N": [9, 40]}
    spec["observers"] = ["exact", "svm", {"kind": "sklearn.linear_model.SGDClassifier", "max_iter": 2}]
    client.run(count_receptions)
    cs.run(spec, "here")
    cube = cs.run(spec, "there", client=client)
    assert_same_cube("here", "there")
    assert list(client.run(lambda: len(RealData.receptions)).values()) == [1, 1]
    for query in (cs.f_surface, cs.complexity):
        assert query(cube).compute(scheduler=client).equals(query(cube).compute())


def test_one_large_trial_spreads_over_the_workers(client):
    spec = {"experiment": "one-against-all", "trials": 1, "d": 12, "M": [100, 60_000]}
    cs.run(spec, "here")
    cs.run(spec, "there", client=client)
    assert_same_cube("here", "there")
    assert len(Status.of("there").timings[0]["workers"]) == 2


def test_workers_that_are_killed_join_late_or_differ(cluster, reference):
    Path("other").mkdir()
    Path("other/sitecustomize.py").write_text("import coversweep; coversweep.__version__ = '0.0.0'")
    first, driver = cluster.worker(), cluster.driver(LONG)
    wait_for_progress(driver, "s")
    for process in family(first):
        process.kill()
    late = cluster.worker(env={"PYTHONPATH": "other"})
    wait_for(lambda: "refused" in driver.said())
    cluster.worker()
    said = finish(driver)
    address = re.search(r"as (\S+)\.$", late.said(), re.MULTILINE)[1]
    assert f"{address} was refused: it has coversweep 0.0.0" in said
    assert_same_cube("s", reference)


def test_a_worker_out_of_memory_and_then_a_killed_scheduler(cluster, reference, processes):
    worker, driver = cluster.worker("--memory", "900MB"), cluster.driver(LONG)
    wait_for_progress(driver, "s")
    victims = {process.pid for process in family(worker)}
    with connected(cluster.address, "keys") as client:
        client.run(exec, "import builtins; builtins.hoard = b'x' * 10**9", on_error="ignore")
    wait_for(lambda: {process.pid for process in family(worker)} - victims)
    wait_for_progress(driver, "s", done("s"))
    cluster.scheduler.kill()
    assert "scheduler is gone" in finish(driver, 1)
    assert assert_no_wrong_value("s", reference)
    cs.run(LONG, "s")
    assert_same_cube("s", reference)


def test_a_cluster_that_we_start_uses_tls_and_dies_with_its_driver(processes, reference):
    described = write_spec({"kind": "local", "jobs": 2}, "cluster.toml")
    driver = processes.start("run", write_spec(LONG | {"trials": 10**6}), "--store", "s", "--cluster", described)
    wait_for_progress(driver, "s")
    assert {address.ip for address in listening(family(driver))} == {"127.0.0.1"}
    host, port = re.search(r"Working for tls://([\d.]+):(\d+)", driver.said()).groups()
    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    with stranger.wrap_socket(socket.create_connection((host, port), 10)) as without_keys, pytest.raises(ssl.SSLError):
        without_keys.recv(1)
    driver.kill()
    wait_for(lambda: not processes.alive(), 20)
    assert "PRIVATE KEY" not in driver.said() + json.dumps(Status.of("s").to_dict())


def test_keys_are_private(cli):
    cli("keys", "keys")
    assert {path.stat().st_mode & 0o077 for path in [Path("keys"), *Path("keys").iterdir()]} == {0}
    assert "already holds" in cli("keys", "keys", code=2).stderr
    Path("keys/key.pem").chmod(0o644)
    assert "chmod 600" in cli("worker", "tls://127.0.0.1:1", "--keys", "keys", code=2).stderr


def test_each_difference_of_a_worker_is_named():
    ours = environment.describe()
    assert environment.mismatch(ours, True) is None
    assert "python 3.9.1" in environment.mismatch(ours | {"versions": ours["versions"] | {"python": "3.9.1"}}, False)
    assert "other random numbers" in environment.mismatch(ours | {"numpy_streams": ""}, False)
    assert "other code" in environment.mismatch(ours | {"code": ""}, False)


@pytest.mark.parametrize(
    ("described", "cause"),
    [
        ({"kind": "slurm"}, "memory"),
        ({"kind": "ssh"}, "hosts"),
        ({"kind": "local", "core": 2}, "'cores'"),
        ({"kind": "local", "queue": "q"}, "does not apply"),
    ],
)
def test_a_bad_cluster_file_is_refused_before_anything_is_written(described, cause, cli):
    assert cause in cli("run", write_spec(LONG), "--cluster", write_spec(described, "cluster.toml"), code=2).stderr
    assert not Path("spec.zarr").exists()
