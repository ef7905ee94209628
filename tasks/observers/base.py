"""What every observer is: frozen settings, and one method from a batch of trials to outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.samples import PART_VALUES, Batch, Outcomes, Samples, Status
from coversweep.tasks.settings import Settings

MOST_EXHAUSTIVE_POINTS = 24


class Observer(Settings, ABC):
    kind: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when a change alters results, so that stores refuse to mix them
    proves: ClassVar[bool] = False  # its outcomes are the same on every machine
    may_fail: ClassVar[bool] = False  # it runs code that is not ours
    least_task_seconds: ClassVar[float] = 0.0  # that make up for what each task costs it
    side_by_side: ClassVar[int] = 1  # this many trials cost no more than one
    shares_work_along_sizes: ClassVar[bool] = False  # a whole curve costs little more than its largest size

    @abstractmethod
    def observe(self, batch: Batch) -> Outcomes: ...

    @abstractmethod
    def seconds(self, size: int, d: int) -> float:
        """A rough cost of one trial. It sizes the first task; later ones go by measurement."""

    def memory(self, size: int, d: int) -> int:
        """Bytes that one task needs."""
        return 8 * 4 * max(size * (d + 2) * (8 if size * d < 2**21 else 1), 8 * PART_VALUES)

    def identity(self) -> dict[str, Any]:
        """What a store must find unchanged before it takes more results."""
        return {"kind": self.kind, "version": self.version, "settings": self.model_dump()}


class CoverObserver(Observer):
    """Judges labelled samples."""

    @abstractmethod
    def judge(self, samples: Samples, sizes: Ints) -> Outcomes:
        """Outcomes for each of the ascending prefixes of each sample."""

    def observe(self, batch: Batch) -> Outcomes:
        largest = int(batch.sizes[-1])
        if batch.labels != "exhaustive":
            return Outcomes.join(
                [self.judge(part.samples(largest), batch.sizes) for part in batch.parts(largest)], "trial"
            )
        trials = []
        for part in batch.parts(largest):
            for trial, points in zip(part.trials, part.points(largest), strict=True):
                trials.append(
                    self.count_labelings(Samples(points[None], np.empty(0), batch.seed, np.array([trial])), batch.sizes)
                )
        return Outcomes.join(trials, "trial")

    def count_labelings(self, unlabelled: Samples, sizes: Ints) -> Outcomes:
        """Try all 2^N labelings of one point set. One that fails makes the whole count a failure."""
        counts = []
        for size in sizes.tolist():
            outcome = Outcomes.finished(count=np.zeros((1, 1), np.int32), count_threshold=np.zeros((1, 1), np.int32))
            for codes in in_parts(np.arange(2**size), size * unlabelled.X.shape[2]):
                judged = self.judge(labelled(unlabelled, codes, size), np.array([size]))
                outcome.values["count"] += (judged.values["separated"] == 1).sum()
                outcome.values["count_threshold"] += (judged.values["errors"] == 0).sum()
                outcome.values["status"][:] = max(outcome.values["status"].max(), judged.values["status"].max())
                if judged.reasons:
                    outcome.values["count"][:] = outcome.values["count_threshold"][:] = -1
                    outcome.reasons = judged.reasons[:1]
                    break
            counts.append(outcome)
        return Outcomes.join(counts, "size")


def in_parts(codes: Ints, values_each: int) -> list[Ints]:
    return np.array_split(codes, 1 + min(len(codes) * values_each // PART_VALUES, len(codes) - 1))


def labelled(unlabelled: Samples, codes: Ints, size: int) -> Samples:
    """A sample per code, in which bit i labels point i."""
    X = np.repeat(unlabelled.X[:, :size], len(codes), axis=0)
    y = (codes[:, None] >> np.arange(size) & 1) * 2.0 - 1.0
    return Samples(X, y, unlabelled.seed, np.repeat(unlabelled.trials, len(codes)))


class Scored(NamedTuple):
    """Scores (sample, point), above `threshold` for a positive; a status per sample; a reason per failure."""

    scores: Floats
    status: Array
    threshold: float = 0.0
    reasons: tuple[str, ...] = ()


class TrainedObserver(CoverObserver):
    """Learns from a sample, and is graded on its scores for that same sample."""

    @abstractmethod
    def scores(self, samples: Samples) -> Scored: ...

    def scores_by_size(self, samples: Samples, sizes: Ints) -> Iterator[Scored]:
        return (self.scores(samples.head(size)) for size in sizes)

    def judge(self, samples: Samples, sizes: Ints) -> Outcomes:
        return Outcomes.join([self._graded(each, samples.y) for each in self.scores_by_size(samples, sizes)], "size")

    def _graded(self, scored: Scored, y: Floats) -> Outcomes:
        from coversweep.tasks.kernels.scoring import grade

        scores, status, threshold, reasons = scored
        separated, errors, auc = grade(scores, np.ascontiguousarray(y[:, : scores.shape[1]]), threshold)
        status[np.isnan(auc)] = Status.FINISHED  # one class: there was nothing to learn
        if reasons:
            failed = status >= Status.RAISED
            separated[failed], errors[failed], auc[failed] = -1, -1, np.nan
        values = {"separated": separated, "errors": errors, "auc": auc, "status": status}
        return Outcomes({name: array[None] for name, array in values.items()}, list(reasons))


def training_status(scores: Floats, converged: Array | bool = True) -> Array:
    status = np.where(converged, Status.FINISHED, Status.OUT_OF_BUDGET)
    return np.where(np.isfinite(scores).all(axis=1), status, Status.DIVERGED).astype(np.int8)


def standardized_if(wanted: bool, X: Floats) -> Floats:
    from coversweep.tasks.kernels.scoring import standardized

    return standardized(X) if wanted else X
