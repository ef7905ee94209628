"""One-against-all observers that learn weights row by row. A row counts only if its weights check on the array."""

from abc import abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.observers.base import Observer
from coversweep.tasks.samples import Batch, Outcomes, Samples, Status
from coversweep.tasks.settings import Count


class Learned(NamedTuple):
    """Weights (trial, subject, feature), epochs (trial, subject), a status per trial and a reason per failure."""

    weights: Floats
    epochs: Array
    status: Array
    reasons: tuple[str, ...] = ()


class RowLearner(Observer):
    @abstractmethod
    def learn(self, samples: Samples, subjects: Ints) -> Learned: ...

    def observe(self, batch: Batch) -> Outcomes:
        parts = []
        for part in batch.parts(int(batch.sizes[-1])):
            samples = part.samples(int(batch.sizes[-1]))
            parts.append(Outcomes.join([self._credited(samples.head(size)) for size in batch.sizes], "size"))
        return Outcomes.join(parts, "trial")

    def _credited(self, samples: Samples) -> Outcomes:
        from coversweep.tasks.hull.leads import strictly_first

        subjects = np.arange(samples.X.shape[1])
        weights, epochs, status, reasons = self.learn(samples, subjects)
        first = strictly_first(samples.X, subjects, weights)
        with np.errstate(invalid="ignore"):
            to_win = (epochs * first).sum(axis=1) / first.sum(axis=1)
        values = {"fsep": first.sum(axis=1), "epochs": epochs.mean(axis=1), "epochs_to_win": to_win}
        kept = {name: np.where(status < Status.RAISED, array, np.nan)[None] for name, array in values.items()}
        return Outcomes(kept | {"status": status[None]}, list(reasons))


def _within_budget(weights: Floats, epochs: Ints, budget: int) -> Learned:
    status = np.where((epochs == budget).any(axis=1), Status.OUT_OF_BUDGET, Status.FINISHED)
    return Learned(weights, epochs, status.astype(np.int8))


class AlphaPerceptron(RowLearner):
    """The fixed-increment rule, on unit differences from the subject or on the rows themselves with a bias."""

    kind = "alpha-perceptron"
    input: Literal["differences", "rows"] = "differences"
    epochs: Count = 100

    def learn(self, samples: Samples, subjects: Ints) -> Learned:
        from coversweep.tasks.kernels.row_learners import alpha_weights

        return _within_budget(
            *alpha_weights(samples.X, subjects, self.input == "differences", self.epochs), self.epochs
        )

    def seconds(self, size: int, d: int) -> float:
        return 1e-6 + size * size * (4 + 0.5 * self.epochs) * (2e-9 + 1e-10 * d)


class LevenbergMarquardt(RowLearner):
    """One tanh unit on standardised columns, trained on squared error from a zero start."""

    kind = "levenberg-marquardt"
    epochs: Count = 10

    def learn(self, samples: Samples, subjects: Ints) -> Learned:
        from coversweep.tasks.kernels.row_learners import marquardt_weights
        from coversweep.tasks.kernels.scoring import standardized

        X = standardized(samples.X)
        weights, epochs = marquardt_weights(X, subjects, self.epochs)
        extent = np.ptp(samples.X, axis=1, keepdims=True)
        scale = np.divide(np.ptp(X, axis=1, keepdims=True), extent, out=np.zeros_like(extent), where=extent > 0)
        return _within_budget(weights * scale, epochs, self.epochs)

    def seconds(self, size: int, d: int) -> float:
        return 1e-6 + size * size * min(self.epochs, 5) * (1e-8 + 1e-10 * d * d)
