"""How one large trial describes its work, without knowing who will run it.

A trial is a generator. It yields a `Round` and is sent the results of its calls, or it yields `Settled` outcomes.
"""

import threading
import uuid
from collections.abc import Callable, Generator
from typing import Any, ClassVar, NamedTuple, TypeAlias

from coversweep.tasks.arrays import Ints
from coversweep.tasks.samples import Outcomes


class Call:
    """A pure function with its arguments. An argument may be another call, which makes a tree."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self) -> Any:
        return self.function(*(argument() if isinstance(argument, Call) else argument for argument in self.arguments))


class Once:
    """A costly value that many calls need. Each process computes it at most once."""

    received: ClassVar[dict[str, "Once"]] = {}  # the last two that reached this process
    _receiving: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, call: Call, token: str | None = None) -> None:
        self._call, self._token = call, token or uuid.uuid4().hex
        self._lock, self._value = threading.Lock(), list[Any]()

    def get(self) -> Any:
        with self._lock:
            if not self._value:
                self._value.append(self._call())
            return self._value[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Once._receive, (self._call, self._token)

    @classmethod
    def _receive(cls, call: Call, token: str) -> "Once":
        with cls._receiving:
            cls.received[token] = cls.received.pop(token) if token in cls.received else cls(call, token)
            while len(cls.received) > 2:
                del cls.received[next(iter(cls.received))]
            return cls.received[token]


class Round(NamedTuple):
    """Calls that can run side by side, and their rough share of the whole trial, for the progress bar."""

    calls: list[Call]
    share: float = 0.0


class Settled(NamedTuple):
    """The final outcomes for some of the trial's sizes."""

    sizes: Ints
    outcomes: Outcomes


Steps: TypeAlias = Generator[Round | Settled, Any, Any]


def run_here(steps: Steps) -> Outcomes:
    """Run a trial in this thread."""
    settled, results = list[Outcomes](), None
    while True:
        try:
            step = steps.send(results)
        except StopIteration:
            return Outcomes.join(settled, "size")
        if isinstance(step, Settled):
            settled.append(step.outcomes)
        results = [call() for call in step.calls] if isinstance(step, Round) else None
