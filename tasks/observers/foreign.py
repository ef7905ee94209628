"""Observers that wrap a scikit-learn-style estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from coversweep.tasks.arrays import Ints
from coversweep.tasks.observers.base import Observer, Scored, TrainedObserver
from coversweep.tasks.observers.learners import Learned, RowLearner
from coversweep.tasks.samples import Samples, Status
from coversweep.tasks.settings import Positive


class Foreign(Observer):
    kind = "estimator"
    may_fail = True
    least_task_seconds = 1.0
    description: str
    code: str
    payload: bytes = Field(repr=False)
    timeout: Positive = 600.0

    def identity(self) -> dict[str, Any]:
        # The timeout is left out, so that a rerun may give slow trials longer.
        settings = {"estimator": self.description, "code and parameters": self.code}
        return {"kind": self.kind, "version": self.version, "settings": settings}

    def fit_seconds(self, size: int, d: int) -> float:
        return 2e-3 + 1e-7 * size * d

    def memory(self, size: int, d: int) -> int:
        return super().memory(size, d) + 2**28

    def _seeds(self, samples: Samples) -> Ints:
        return (samples.uniforms(1)[:, 0] * 2**30).astype(np.int64)


class ForeignClassifier(Foreign, TrainedObserver):
    def scores(self, samples: Samples) -> Scored:
        return next(self.scores_by_size(samples, np.array([samples.y.shape[1]])))

    def scores_by_size(self, samples: Samples, sizes: Ints) -> Iterator[Scored]:
        """The points go to the child once for all the sizes, and each sample is fitted while it is in the cache."""
        from coversweep.tasks.foreign.child import Fit, Request
        from coversweep.tasks.foreign.children import fits

        labels, seeds = (samples.y > 0).astype(int), self._seeds(samples).tolist()
        positives = labels.cumsum(axis=1)[:, sizes - 1]
        mixed = np.argwhere((positives > 0) & (positives < sizes)).tolist()  # one class needs no fit
        wanted = [Fit(sample, int(sizes[at]), seeds[sample]) for sample, at in mixed]
        answers: list[tuple[Status, Any]] = []
        while len(answers) < len(wanted):
            answers += fits(Request(self.payload, samples.X, labels, wanted[len(answers) :]), self.timeout)
        by_size: dict[int, list[tuple[int, Status, Any]]] = {size: [] for size in sizes.tolist()}
        for fit, answer in zip(wanted, answers, strict=True):
            by_size[fit.size].append((fit.which, *answer))
        return (_scored(len(labels), size, own) for size, own in by_size.items())

    def seconds(self, size: int, d: int) -> float:
        return self.fit_seconds(size, d)


def _scored(samples: int, size: int, answers: list[tuple[int, Status, Any]]) -> Scored:
    scores, status, threshold, reasons = np.zeros((samples, size)), np.zeros(samples, np.int8), 0.0, []
    for sample, status[sample], answer in answers:
        if answer.error:
            reasons.append(answer.error)
        else:
            scores[sample], threshold = np.frombuffer(answer.values), answer.threshold
    status[~np.isfinite(scores).all(axis=1)] = Status.DIVERGED
    return Scored(scores, status, threshold, tuple(reasons))


class ForeignRowLearner(Foreign, RowLearner):
    def learn(self, samples: Samples, subjects: Ints) -> Learned:
        from coversweep.tasks.foreign.child import Fit, Request
        from coversweep.tasks.foreign.children import fits

        weights, epochs = np.zeros(samples.X.shape), np.full(samples.y.shape, np.nan)
        status, reasons = np.zeros(len(weights), np.int8), []
        for trial, seed in enumerate(self._seeds(samples).tolist() if len(subjects) > 1 else []):
            wanted = [Fit(row, len(subjects), seed) for row in subjects.tolist()]
            answers = fits(Request(self.payload, samples.X[trial : trial + 1], None, wanted), self.timeout)
            status[trial], worst = max(answers, key=lambda pair: pair[0])
            if worst.error:
                reasons.append(worst.error)
            else:
                weights[trial] = [np.frombuffer(answer.values) for _, answer in answers]
                epochs[trial] = [answer.epochs for _, answer in answers]
        return Learned(weights, epochs, status, tuple(reasons))

    def seconds(self, size: int, d: int) -> float:
        return size * self.fit_seconds(size, d)
