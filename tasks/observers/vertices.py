"""The one-against-all observers whose verdicts are proved."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.hull import cost
from coversweep.tasks.observers.base import Observer
from coversweep.tasks.samples import Batch, Outcomes
from coversweep.tasks.settings import Count
from coversweep.tasks.steps import Steps, run_here

_TINY = 40  # up to this many points, an index costs more than it saves


class SteppedObserver(Observer):
    """Works a trial at a time, in steps that can spread over workers."""

    proves = True
    shares_work_along_sizes = True

    @abstractmethod
    def steps(self, batch: Batch) -> Steps: ...

    def observe(self, batch: Batch) -> Outcomes:
        trials = (replace(batch, trials=range(trial, trial + 1)) for trial in batch.trials)
        return Outcomes.join([run_here(self.steps(trial)) for trial in trials], "trial")


class ExactVertices(SteppedObserver):
    """Counts the rows that are vertices of the hull and have no twin."""

    kind = "exact"

    def steps(self, batch: Batch) -> Steps:
        from coversweep.tasks.hull.curve import curve_steps

        return curve_steps(batch)

    def observe(self, batch: Batch) -> Outcomes:
        largest = int(batch.sizes[-1])
        if largest > _TINY:
            return super().observe(batch)
        return Outcomes.join([_row_by_row(part.points(largest), batch.sizes) for part in batch.parts(largest)], "trial")

    def seconds(self, size: int, d: int) -> float:
        return cost.trial_seconds(size, d) + 5e-4 * (size > _TINY)

    def memory(self, size: int, d: int) -> int:
        return 2**27 + cost.trial_bytes(size, d)


def _row_by_row(X: Floats, sizes: Ints) -> Outcomes:
    from coversweep.tasks.separation import separable_prefixes

    fsep = np.zeros((len(sizes), len(X)))
    for row in range(X.shape[1]):
        y = np.full(X.shape[:2], -1.0)
        y[:, row] = 1.0
        present = sizes[sizes > row]
        fsep[-len(present) :] += np.arange(len(present))[:, None] < separable_prefixes(X, y, present)
    return Outcomes.finished(fsep=fsep)


class Sampled(SteppedObserver):
    """Tests the first `probes` rows against all M. Rows are exchangeable, so M·hits/probes is unbiased."""

    kind = "sampled"
    probes: Count

    def steps(self, batch: Batch) -> Steps:
        from coversweep.tasks.hull.probing import probing_steps

        return probing_steps(batch, self.probes)

    def seconds(self, size: int, d: int) -> float:
        probes, hit_rate = min(self.probes, size), cost.vertices_at_most(size, d) / size
        return 1e-3 + probes * cost.row_seconds(min(size, 2**15), d) + size * (5e-8 * d + 5e-10 * probes * hit_rate)

    def memory(self, size: int, d: int) -> int:
        return 2**27 + min(size, 2**16 + 8 * self.probes) * (32 * d + 160)
