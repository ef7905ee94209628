"""The first paper's classifiers. docs/methods.md defines each."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from coversweep.tasks.arrays import LANES
from coversweep.tasks.observers.base import Scored, TrainedObserver, standardized_if, training_status
from coversweep.tasks.samples import Samples
from coversweep.tasks.settings import Count, NonNegative, Number, Positive, Whole


class Perceptron(TrainedObserver):
    """Rosenblatt's rule. Running out of epochs proves nothing about the sample."""

    kind = "perceptron"
    epochs: Count = 1000
    standardize: bool = False

    def scores(self, samples: Samples) -> Scored:
        from coversweep.tasks.kernels.perceptron import train_perceptrons

        scores, converged = train_perceptrons(standardized_if(self.standardize, samples.X), samples.y, self.epochs)
        return Scored(scores, training_status(scores, converged))

    def seconds(self, size: int, d: int) -> float:
        epochs = self.epochs if size > 1.5 * d else min(self.epochs, 20)
        return 1e-6 + 2e-11 * size * min(size, 8 * d) * d + epochs * size * (2e-9 + 1e-11 * min(size, 8 * d))

    def memory(self, size: int, d: int) -> int:
        return super().memory(size, d) + 8 * min(size, 2048) ** 2


class Mlp(TrainedObserver):
    """AMORE's net with one hidden layer, trained online with momentum towards the targets 0 and 1."""

    kind = "mlp"
    side_by_side = LANES
    learning_rate: Positive = 0.075
    momentum: Annotated[Number, Field(ge=0, lt=1)] = 0.5
    epochs: Count = 100
    hidden: Annotated[Whole, Field(ge=1, le=10_000)] = 1
    output: Literal["linear", "tansig"] = "linear"
    standardize: bool = False

    def scores(self, samples: Samples) -> Scored:
        from coversweep.tasks.kernels.mlp import Training, parameter_count, train_nets

        count = parameter_count(samples.X.shape[2], self.hidden)
        start = (2 * samples.uniforms(count) - 1) * math.sqrt(3 / count)
        training = Training(self.learning_rate, self.momentum, self.epochs, self.output == "tansig")
        scores = train_nets(standardized_if(self.standardize, samples.X), (samples.y + 1) / 2, start, training)
        scores[~np.isfinite(start).all(axis=1)] = np.nan  # training has left the final parameters there
        return Scored(scores, training_status(scores), threshold=0.5)

    def seconds(self, size: int, d: int) -> float:
        return 1e-6 + self.epochs * size * self.hidden * (5e-9 + 1e-10 * d)

    def memory(self, size: int, d: int) -> int:
        return super().memory(size, d) + 64 * (d + 2) * (size + 2 * self.hidden) + 24 * 1024 * 3 * self.hidden


class Svm(TrainedObserver):
    """e1071's radial SVM, with gamma = s/d."""

    kind = "svm"
    s: Positive = 1.0
    cost: Positive = 1.0
    tolerance: Positive = 0.001
    mode: Literal["classification", "regression"] = "classification"
    epsilon: NonNegative = 0.1
    standardize: bool = True

    def scores(self, samples: Samples) -> Scored:
        from coversweep.tasks.kernels.svm import Problem, train_machines

        regression, y = self.mode == "regression", samples.y
        problem = Problem(self.s / samples.X.shape[2], self.cost, self.tolerance, self.epsilon * regression, regression)
        X = standardized_if(self.standardize, samples.X)
        if regression and self.standardize and y.shape[1] > 1:
            mean = y.mean(axis=1, keepdims=True)
            deviation = np.sqrt(np.where(abs(mean) < 1, 1 - mean**2, 1) * y.shape[1] / (y.shape[1] - 1))
            values, converged = train_machines(X, (y - mean) / deviation, problem)
            values = values * deviation + mean
        else:
            values, converged = train_machines(X, y, problem)
        return Scored(values, training_status(values, converged))

    def seconds(self, size: int, d: int) -> float:
        return 1e-6 + 1e-7 * size + size * size * (1e-9 + 3e-11 * d)

    def memory(self, size: int, d: int) -> int:
        return super().memory(size, d) + min(8 * size * size, 2**28)
