"""Calls as Dask graphs, and the interface of whatever runs them."""

import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from coversweep.tasks.clock import work_clock
from coversweep.tasks.steps import Call


class Timed(NamedTuple):
    """A call's value, the seconds that it and the calls below it took, and where it ran."""

    value: Any
    seconds: float
    worker: str


def run_node(call: Call, *inputs: Timed) -> Timed:
    """`inputs` take the places of the arguments that are `...`."""
    began, values = work_clock.seconds(), (given.value for given in inputs)
    value = call.function(*(next(values) if argument is ... else argument for argument in call.arguments))
    seconds = work_clock.seconds() - began + sum(given.seconds for given in inputs)
    return Timed(value, seconds, threading.current_thread().name)


def graph_of(
    call: Call, node: Callable[[Call], Any] = lambda call: partial(run_node, call)
) -> tuple[dict[str, Any], str]:
    """A task for each call in the tree, and the key of its root."""
    graph, inputs = dict[str, Any](), []
    for argument in call.arguments:
        if isinstance(argument, Call):
            below, key = graph_of(argument, node)
            graph |= below
            inputs.append(key)
    key = f"{call.function.__name__.strip('_')}-{uuid.uuid4().hex}"
    own = Call(call.function, *(... if isinstance(argument, Call) else argument for argument in call.arguments))
    return graph | {key: (node(own), *inputs)}, key


class Executor(ABC):
    """Runs graphs and hands back their results in any order."""

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many calls can run at once, just now."""

    @property
    @abstractmethod
    def task_seconds(self) -> float:
        """How long a task should take, so that handing it out costs little beside it."""

    @abstractmethod
    def submit(self, ticket: Any, call: Call) -> None: ...

    @abstractmethod
    def collect(self, timeout: float) -> list[tuple[Any, Timed]]:
        """Wait up to `timeout` seconds for a result, and return all that have come."""

    def expect(self, cpu_seconds: float) -> None:  # noqa: B027
        """Hear how much work is left."""

    def environments(self) -> list[dict[str, Any]]:
        """The different environments of the workers, where they are not the driver's."""
        return []
