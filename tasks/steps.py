"""How one large trial describes its work, without knowing who will run it.

A trial is a generator. It yields a `Round` and is sent the results of its calls, or it yields `Settled` outcomes.
"""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeAlias

from coversweep.tasks.arrays import Ints
from coversweep.tasks.samples import Outcomes


class Call:
    """A pure function with its arguments. An argument may be another call, which makes a tree."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self) -> Any:
        return self.function(*(argument() if isinstance(argument, Call) else argument for argument in self.arguments))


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
    settled, results = [], None
    while True:
        try:
            step = steps.send(results)
        except StopIteration:
            return Outcomes.join(settled, "size")
        if isinstance(step, Settled):
            settled.append(step.outcomes)
        results = [call() for call in step.calls] if isinstance(step, Round) else None
