"""The chance that shuffled labels are separable, and the sizes at which it falls below a level."""

import bisect
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coversweep.storage.query.intervals import wilson
from coversweep.tasks.arrays import Bools, Floats, Ints
from coversweep.tasks.kernels.choice import choose, gather
from coversweep.tasks.kernels.two_class import settle_prefixes
from coversweep.tasks.samples import PART_VALUES
from coversweep.tasks.separation import separable_prefixes

LEVEL = 0.05
MOST_MEASURED_SAMPLES = 500  # with more, the feature limit comes from the Gaussian model
_FIRST_SHUFFLES = 200


class Chance(NamedTuple):
    value: float
    low: float
    high: float
    shuffles: int  # 0 if it is known without any


def shuffled_chance(points: Floats, positive: Bools, most: int, seed: int) -> Chance:
    """Shuffling stops early if the first few all agree."""
    hits = tried = 0
    for labels in _shuffles(np.random.default_rng(seed), positive, most, points.shape[1]):
        X = np.repeat(points[None], len(labels), axis=0) if len(labels) > 1 else points[None]
        hits, tried = hits + int(separable_prefixes(X, labels, np.array([len(points)])).sum()), tried + len(labels)
        if tried >= _FIRST_SHUFFLES and hits in (0, tried):
            break
    value, low, high = map(float, wilson(np.array(hits), np.array(tried)))
    return Chance(value, low, high, tried)


def _shuffles(stream: np.random.Generator, positive: Bools, most: int, d: int) -> Iterator[Floats]:
    at_once = int(np.clip(8 * PART_VALUES // (len(positive) * d), 1, 50))
    for start in range(0, most, at_once):
        yield stream.permuted(np.tile(positive * 2.0 - 1, (min(at_once, most - start), 1)), axis=1)


class _FeatureTrials:
    """Shuffles that each take the features in a random order of their own.

    Labels that are separable stay so with more features, so a verdict at one number settles many at the next.
    """

    def __init__(self, points: Floats, positive: Bools, most: int, seed: int) -> None:
        self._points = points / 2 - points[0] / 2  # an offset would blunt the floats
        self._positive, self._most, self._seed = positive, most, seed
        self.limit = min(points.shape[1], 2 * len(points))
        self._known: dict[int, Ints] = {}  # per batch and shuffle: the most features that fail, and the fewest that do

    def reach_level(self, features: int) -> bool:
        """Shuffling stops once it is clear on which side of LEVEL the chance is."""
        stream, hits, tried = np.random.default_rng(self._seed), 0, 0
        for labels in _shuffles(stream, self._positive, self._most, self.limit):
            uniforms = stream.random((len(labels), self.limit))
            too_few, enough = self._known.setdefault(tried, np.tile([[0], [self.limit]], len(labels)))
            if len(open_ := np.flatnonzero((too_few < features) & (features < enough))):
                separable = self._fit_in_floats(labels[open_], uniforms[open_, :features])
                enough[open_[separable]] = too_few[open_[~separable]] = features
            hits, tried = hits + int((enough <= features).sum()), tried + len(labels)
            if abs(hits - LEVEL * tried) > 3 * math.sqrt(LEVEL * tried):
                break
        return hits >= LEVEL * tried

    def _fit_in_floats(self, labels: Floats, uniforms: Floats) -> Bools:
        """Advice should not count a fit that lives on rounding errors, and to rule one out is slow."""
        samples, d = self._points.shape
        X = gather(self._points, np.tile(np.arange(samples), (len(labels), 1)), choose(uniforms, d))
        return settle_prefixes(X, labels, np.array([samples]), literal=False).passed > 0


def dimension_needed(samples: int, share: float) -> tuple[float, float]:
    """The mean and deviation of the dimension from which Gaussian points with fixed labels are separable.

    By conic integral geometry that dimension is distributed like the count of scores, less one, that must be pooled
    to put a Gaussian score vector in the order of the labels. So no points need be drawn, whatever d is.
    """
    positives = int(np.clip(round(share * samples), 1, samples - 1))
    scores = np.random.default_rng(0).standard_normal((max(16, 200_000 // samples), samples), np.float32)
    level = np.zeros((len(scores), 1), np.float32)
    for _ in range(8):  # Newton's method for the level at which the wrong-sided scores balance
        pooled = np.hstack([scores[:, :positives] <= level, scores[:, positives:] >= level])
        counts = pooled.sum(axis=1, keepdims=True)
        sums = np.einsum("ij,ij->i", scores, pooled.astype(np.float32))[:, None]
        level = np.where(counts > 0, sums / np.maximum(counts, 1), level).astype(np.float32)
    needed = np.maximum(counts - 1, 0)
    return float(needed.mean()), float(needed.std())


def modelled_features(samples: int, share: float) -> float:
    """The dimension at which the chance is LEVEL, for Gaussian points."""
    mean, deviation = dimension_needed(samples, share)
    return mean - 1.6449 * deviation


def samples_needed(samples: int, d: int, share: float) -> int:
    """More samples than these, in the same proportions, that bring the chance under LEVEL in d dimensions."""
    low, high = samples, max(samples + 1, 2 * d)
    while modelled_features(high, share) <= d:
        low, high = high, 2 * high
    step = max(1, high // 400)  # finer than the simulation can tell
    candidates = range(low + step, high + step, step)
    return candidates[
        min(bisect.bisect(candidates, float(d), key=lambda size: modelled_features(size, share)), len(candidates) - 1)
    ]


def features_allowed(points: Floats, positive: Bools, most: int, seed: int) -> int:
    """The most features, drawn at random from these, that keep the chance under LEVEL."""
    samples, d = points.shape
    if samples > MOST_MEASURED_SAMPLES:
        return int(np.clip(modelled_features(samples, float(positive.mean())), 0, d - 1))
    trials = _FeatureTrials(points, positive, most, seed)
    return bisect.bisect(range(1, trials.limit), False, key=trials.reach_level)
