"""A cluster file: where workers come from."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from coversweep.sweeps.checking import read_toml, validated
from coversweep.tasks.settings import Count, Settings, Whole

QUEUES = ("slurm", "pbs", "sge")
_QUEUE_KEYS = {"walltime", "queue", "account", "directives", "prologue", "folder"}


class Cluster(Settings):
    """A job, or a host, runs one worker with `cores` threads."""

    kind: Literal["slurm", "pbs", "sge", "ssh", "local"]
    cores: Count = 1
    memory: str | None = None
    jobs: Count = 1  # the most at one time
    python: str = sys.executable
    host: str | None = None  # the driver's address, as workers reach it
    interface: str | None = None
    port: Annotated[Whole, Field(ge=0, le=65535)] = 0
    walltime: str = "01:00:00"
    queue: str | None = None
    account: str | None = None
    directives: list[str] = Field(default_factory=list)
    prologue: list[str] = Field(default_factory=list)
    folder: str = "coversweep-jobs"  # for logs and keys; the nodes must see it
    hosts: list[Annotated[str, Field(pattern=r"^[^-\s]\S*$")]] = Field(default_factory=list)
    ssh: list[str] = Field(default_factory=lambda: ["ssh"])

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        foreign = (set() if self.kind in QUEUES else _QUEUE_KEYS) | (set() if self.kind == "ssh" else {"hosts", "ssh"})
        for key in sorted(foreign & self.model_fields_set):
            raise ValueError(f"{key} does not apply to kind = {self.kind!r}; remove it")
        if self.kind == "ssh" and not self.hosts:
            raise ValueError('hosts is missing; add a line such as hosts = ["node1", "node2"]')
        if (self.kind in QUEUES or self.memory is not None) and (self.memory_bytes or 0) < 10**8:
            raise ValueError('memory should be what one worker may use, such as "4GB"')
        if self.host and self.interface:
            raise ValueError("give host or interface, not both")
        return self

    @property
    def memory_bytes(self) -> int | None:
        from dask.utils import parse_bytes

        try:
            return parse_bytes(self.memory) if self.memory else None
        except ValueError:
            return None


ClusterName = Cluster | str | os.PathLike[str]


def read_cluster(cluster: ClusterName) -> Cluster:
    return cluster if isinstance(cluster, Cluster) else validated(Cluster, read_toml(Path(cluster)), str(cluster))
