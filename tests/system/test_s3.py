import json
import random
import threading
import time

import boto3
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

import coversweep as cs
from coversweep.storage import s3
from tests.faults import LONG
from tests.processes import done, finish, wait_for_progress
from tests.support import assert_no_wrong_value, assert_same_cube, write_spec
from tests.system.network import S3_ENVIRONMENT

pytestmark = pytest.mark.system
STORE, LEASE = "s3://results/a/sweep", {"Bucket": "results", "Key": "a/sweep/_coversweep/lease"}


class Flaky:
    """An S3 server that fails a share of its requests."""

    def __init__(self):
        self.share, self._chance = 0.0, random.Random(0)
        self._real = DomainDispatcherApplication(create_backend_app)

    def __call__(self, environment, respond):
        if self._chance.random() >= self.share:
            return self._real(environment, respond)
        respond("503 Slow Down", [])
        return [f"<Error>{environment.get('HTTP_AUTHORIZATION')}</Error>".encode()]


@pytest.fixture
def server(monkeypatch):
    listener = make_server("127.0.0.1", 0, flaky := Flaky(), threaded=True)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    for name, value in (S3_ENVIRONMENT | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{listener.port}"}).items():
        monkeypatch.setenv(name, value)
    flaky.client, bucket = boto3.client("s3"), boto3.resource("s3").Bucket("results")
    bucket.create()
    yield flaky
    bucket.objects.all().delete()
    listener.shutdown()


def test_run_resume_and_query_through_errors(server, reference, cli):
    server.share = 0.05
    cs.run(LONG | {"trials": 100, "d": 25}, STORE)
    cs.run(LONG, STORE)
    assert_same_cube(STORE, reference)
    assert cli("query", STORE, "complexity").stdout == cli("query", reference, "complexity").stdout
    server.share = 0
    for entry in server.client.list_objects_v2(Bucket="results")["Contents"]:
        assert b"dummy-" not in server.client.get_object(Bucket="results", Key=entry["Key"])["Body"].read()


def test_an_outage_stops_the_run_with_no_credential_in_its_message(server, processes, reference):
    driver = processes.start("run", write_spec(LONG), "--store", STORE, "--workers", 1)
    wait_for_progress(driver, STORE)
    server.share = 1
    said = finish(driver, 1)
    assert "what is stored is safe" in said
    assert "dummy-" not in said
    server.share = 0
    assert assert_no_wrong_value(STORE, reference)
    cs.run(LONG, STORE)
    assert_same_cube(STORE, reference)


def test_a_live_lease_is_respected_and_a_stale_one_is_taken_over(server, processes, monkeypatch):
    driver = processes.start("run", write_spec(LONG | {"trials": 10**6}), "--store", STORE)
    wait_for_progress(driver, STORE)
    with pytest.raises(cs.StoreError, match="Another run"):
        cs.run(LONG, STORE)
    driver.kill()
    driver.wait()
    server.client.put_object(**LEASE, Body=json.dumps({"owner": "gone", "host": "elsewhere", "pid": 1}))
    monkeypatch.setattr(s3, "LEASE_SECONDS", 2.0)
    began, before = time.monotonic(), done(STORE)
    cs.run(LONG | {"trials": 5, "d": 3}, STORE)
    assert time.monotonic() - began > 2
    assert done(STORE) > before


def test_a_driver_that_loses_its_lease_stops(server, processes):
    driver = processes.start("run", write_spec(LONG | {"trials": 10**6}), "--store", STORE)
    wait_for_progress(driver, STORE)
    server.client.put_object(**LEASE, Body=json.dumps({"owner": "rival", "host": "elsewhere", "pid": 1}))
    assert "took over" in finish(driver, 1)


def test_a_missing_bucket_and_credentials_in_the_address_are_named(server, cli):
    assert "bucket" in cli("run", write_spec(LONG), "--store", "s3://absent/x", code=1).stderr
    assert "hunter2" not in cli("status", "s3://me:hunter2@results/x", code=2).stderr
