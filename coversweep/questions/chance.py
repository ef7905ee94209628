"""The chance that shuffled labels are separable, and the sizes at which it falls below a level."""

import bisect
import math
from typing import NamedTuple

import numpy as np

from coversweep.storage.query.intervals import wilson
from coversweep.tasks.arrays import Bools, Floats
from coversweep.tasks.kernels.choice import choose, gather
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


def shuffled_chance(points: Floats, positive: Bools, most: int, seed: int, features: int | None = None) -> Chance:
    """Shuffle the labels, and with `features` also draw that many columns at random each time.

    Shuffling stops early once the first few all agree, or for `features` once it is clear on which side of LEVEL it is.
    """
    stream, (samples, d) = np.random.default_rng(seed), points.shape
    at_once = int(np.clip(8 * PART_VALUES // (samples * (features or d)), 1, 50))
    hits = tried = 0
    while tried < most:
        count = min(at_once, most - tried)
        labels = stream.permuted(np.tile(positive * 2.0 - 1, (count, 1)), axis=1)
        if features:
            X = gather(points, np.tile(np.arange(samples), (count, 1)), choose(stream.random((count, features)), d))
        else:
            X = np.repeat(points[None], count, axis=0) if count > 1 else points[None]
        hits, tried = hits + int(separable_prefixes(X, labels, np.array([samples])).sum()), tried + count
        clear = abs(hits - LEVEL * tried) > 3 * math.sqrt(LEVEL * tried)
        if (features and clear) or (tried >= _FIRST_SHUFFLES and hits in (0, tried)):
            break
    value, low, high = map(float, wilson(np.array(hits), np.array(tried)))
    return Chance(value, low, high, tried)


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
        level = np.where(
            counts > 0, (scores * pooled).sum(axis=1, keepdims=True) / np.maximum(counts, 1), level
        ).astype(np.float32)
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
    candidates = range(1, min(d, 2 * samples))
    return bisect.bisect(
        candidates, False, key=lambda features: shuffled_chance(points, positive, most, seed, features).value >= LEVEL
    )
