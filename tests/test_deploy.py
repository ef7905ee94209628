"""Static checks of deploy/. No container engine is needed."""

import json
import re
from pathlib import Path

import dask_jobqueue
import pytest
import yaml

from coversweep.cli import main
from coversweep.sweeps.clusters.description import QUEUES, read_cluster
from coversweep.sweeps.clusters.launch import queue_options
from tests.support import ROOT

DEPLOY = ROOT / "deploy"


def parsed(arguments):
    return main.commands[arguments[0]].make_context(arguments[0], arguments[1:]).params


@pytest.mark.parametrize("kind", QUEUES)
def test_each_queue_file_gives_a_job_script(kind):
    cluster = read_cluster(DEPLOY / "queues" / f"{kind}.toml").model_copy(update={"queue": "short", "account": "lab"})
    job = getattr(dask_jobqueue, f"{kind.upper()}Cluster").job_cls
    script = job(scheduler="tls://127.0.0.1:1", **queue_options(cluster, Path("logs"))).job_script()
    for words in ("04:00:00", "short", "lab", "--nthreads 8", "--dashboard-address 127.0.0.1:0"):
        assert words in script


def test_the_ssh_file_is_valid():
    assert read_cluster(DEPLOY / "hosts" / "ssh.toml").hosts


def test_the_image_holds_the_sources_and_drops_root():
    dockerfile = (DEPLOY / "containers" / "Dockerfile").read_text()
    assert json.loads(re.search(r"^ENTRYPOINT (.*)", dockerfile, re.MULTILINE)[1]) == ["coversweep"]
    assert "USER 1000" in dockerfile
    assert all(
        (ROOT / name).exists() for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    )


def test_compose_commands_are_ours_and_no_port_is_published():
    services = yaml.safe_load((DEPLOY / "containers" / "compose.yaml").read_text())["services"]
    scheduler, worker, driver = (parsed(services[name]["command"]) for name in ("scheduler", "worker", "driver"))
    assert worker["address"] == driver["scheduler"] == f"tls://{scheduler['host']}:{scheduler['port']}"
    assert not any("ports" in service for service in services.values())


def test_kubernetes_workers_find_the_scheduler_service():
    manifest = yaml.safe_load((DEPLOY / "containers" / "kubernetes.yaml").read_text())
    scheduler, worker = (
        parsed(manifest["spec"][role]["spec"]["containers"][0]["args"]) for role in ("scheduler", "worker")
    )
    (port,) = manifest["spec"]["scheduler"]["service"]["ports"]
    assert port["port"] == scheduler["port"]
    assert worker["address"] == f"tls://{manifest['metadata']['name']}-scheduler:{port['port']}"
