import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import coversweep as cs
from tests.faults import LONG
from tests.processes import COMMAND, done, finish, wait_for, wait_for_progress
from tests.support import write_spec
from tests.system.network import S3_ENVIRONMENT

pytestmark = pytest.mark.system
CONFIGURATION = """
ClusterName=test
SlurmctldHost={name}(10.77.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MpiDefault=none
KillWait=2
NodeName={name} NodeAddr=10.77.0.1 CPUs=2 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Slurm:
    def __init__(self, network, processes, folder):
        self.processes, self.host = processes, network.host(1)
        self.env = S3_ENVIRONMENT | {"SLURM_CONF": f"{folder}/slurm.conf", "AWS_ENDPOINT_URL": "http://127.0.0.1:9000"}
        Path("slurm.conf").write_text(CONFIGURATION.format(name=socket.gethostname().partition(".")[0], folder=folder))
        os.mkdir("spool")
        Path("munge.key").write_bytes(os.urandom(64))
        files = [
            f"--{option}={folder}/munge.{end}"
            for option, end in (("key-file", "key"), ("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed"))
        ]
        self.start("munged", "--foreground", "--force", *files)
        wait_for(Path("munge.socket").exists)
        self.start("slurmctld", "-D")
        self.start("slurmd", "-D")
        wait_for(lambda: "idle" in self.ask("sinfo"), 30)

    def start(self, *command):
        return self.processes.start(command=command, prefix=self.host, env=self.env)

    def ask(self, *command):
        return subprocess.run([*self.host, *command], env=os.environ | self.env, capture_output=True, text=True).stdout

    def hold_workers(self, seconds):
        """Then they run for a moment, which is enough for a heartbeat."""
        workers = []
        for process in self.processes.alive():
            with contextlib.suppress(psutil.Error):
                if "distributed.cli.dask_worker" in process.cmdline():
                    workers += [process, *process.children(recursive=True)]
        for sent, pause in ((signal.SIGSTOP, seconds), (signal.SIGCONT, 0.1)):
            for worker in workers:
                with contextlib.suppress(psutil.Error):
                    worker.send_signal(sent)
            time.sleep(pause)

    def run(self, spec, *arguments, **cluster):
        described = {"kind": "slurm", "cores": 1, "jobs": 2, "memory": "2GB", "host": "10.77.0.1"} | cluster
        return self.start(
            *COMMAND, "run", write_spec(spec), "--cluster", write_spec(described, "slurm.toml"), *arguments
        )


@pytest.fixture
def slurm(network, processes, tmp_path):
    return Slurm(network, processes, tmp_path)


def job_logs():
    return [path.read_text() for path in Path("coversweep-jobs").glob("*.err")]


def test_a_sweep_on_slurm_into_s3_outlives_its_jobs_wall_time(slurm):
    server = slurm.start(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", 9000)
    wait_for(lambda: "Running on" in server.said())
    slurm.ask(sys.executable, "-c", "import boto3; boto3.client('s3').create_bucket(Bucket='results')")
    spec = LONG | {"trials": 15_000}
    driver = slurm.run(spec, "--store", "s3://results/sweep", walltime="00:01:00")
    wait_for(lambda: "PUT /results/sweep/status/c." in server.said())
    # Workers that are held back reach their wall time with work in hand, however fast the machine is.
    wait_for(lambda: slurm.hold_workers(5) or any("TIME LIMIT" in log for log in job_logs()), 240)
    finish(driver)
    assert any("Registered to" in log and "TIME LIMIT" not in log for log in job_logs())
    wait_for(lambda: not slurm.ask("squeue", "-h"), 30)
    assert not list(Path("coversweep-jobs").glob("keys-*"))
    cs.run(spec, "quiet")
    finish(
        slurm.start(
            sys.executable,
            "-c",
            "import coversweep as cs; assert cs.open_cube('s3://results/sweep').equals(cs.open_cube('quiet'))",
        )
    )


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_stopped_driver_leaves_no_job(slurm, stop):
    driver = slurm.run(LONG | {"trials": 10**6}, jobs=4)
    wait_for(lambda: "PD" in slurm.ask("squeue") and Path("spec.zarr/status/c.0.0.0.0").exists())
    getattr(driver, stop)()
    driver.wait()
    wait_for(lambda: not slurm.ask("squeue", "-h"), 20 if stop == "terminate" else 180)


def test_a_job_that_the_queue_refuses_is_reported(slurm):
    assert "invalid partition" in finish(slurm.run(LONG, queue="absent"), 1)


def test_a_sweep_goes_on_when_later_jobs_are_refused(slurm):
    driver = slurm.run(LONG | {"trials": 10**6})
    wait_for(Path("spec.zarr/status/c.0.0.0.0").exists)
    slurm.ask("scontrol", "update", "PartitionName=all", "State=DRAIN")
    slurm.ask("scancel", "--partition=all")
    wait_for(lambda: "asks again" in driver.said())
    stored = done("spec.zarr")
    slurm.ask("scontrol", "update", "PartitionName=all", "State=UP")
    wait_for(lambda: "R" in slurm.ask("squeue", "-h", "-o", "%t"))
    wait_for_progress(driver, "spec.zarr", stored)
    assert "Traceback" not in driver.said()
