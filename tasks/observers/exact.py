"""The ideal observer of Cover sweeps: a hyperplane separates the sample, or provably none does."""

from dataclasses import replace

import numpy as np

from coversweep.tasks.arrays import Ints
from coversweep.tasks.observers.base import CoverObserver, in_parts, labelled
from coversweep.tasks.samples import Batch, Outcomes, Samples
from coversweep.tasks.settings import NonNegative


class Exact(CoverObserver):
    kind = "exact"
    proves = True
    shares_work_along_sizes = True
    margin: NonNegative = 0.0

    def judge(self, samples: Samples, sizes: Ints) -> Outcomes:
        from coversweep.tasks.separation import separable_prefixes

        passed = separable_prefixes(samples.X, samples.y, sizes, self.margin)
        return Outcomes.finished(separated=(np.arange(len(sizes))[:, None] < passed).view(np.int8))

    def observe(self, batch: Batch) -> Outcomes:
        # Random labels almost never separate this far past capacity, so later points are drawn only if they do.
        head = 3 * batch.d + 64
        if batch.labels != "random" or batch.sizes[-1] <= head:
            return super().observe(batch)
        near = batch.sizes[batch.sizes < head]
        found = super().observe(replace(batch, sizes=np.append(near, head))).values["separated"]
        separated = found[np.minimum(np.arange(len(batch.sizes)), len(near))]
        for trial in np.flatnonzero(found[-1]):
            alone = replace(batch, trials=batch.trials[trial : trial + 1])
            separated[:, trial] = super().observe(alone).values["separated"][:, 0]
        return Outcomes.finished(separated=separated)

    def count_labelings(self, unlabelled: Samples, sizes: Ints) -> Outcomes:
        """Only a separable labeling can extend to a separable one, and swapping the labels changes nothing."""
        codes, counts = np.zeros(1, np.int64), [2]
        for size in range(2, sizes[-1] + 1):
            parts = in_parts(np.concatenate([codes, codes | 1 << size - 1]), size * unlabelled.X.shape[2])
            verdicts = [self.judge(labelled(unlabelled, part, size), np.array([size])) for part in parts]
            codes = np.concatenate(parts)[Outcomes.join(verdicts, "trial").values["separated"][0] == 1]
            counts.append(2 * len(codes))
        return Outcomes.finished(count=np.array(counts, np.int32)[sizes - 1, None])

    def seconds(self, size: int, d: int) -> float:
        rank = min(size, d + 1)
        return 1e-6 + 1e-8 * min(size, 20 * d) * d + 1e-9 * rank * rank * d

    def memory(self, size: int, d: int) -> int:
        return super().memory(size, d) + 8 * 7 * min(size, d + 2) * (d + 8)
