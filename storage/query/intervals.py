"""95% intervals. Each is widened to cover either outcome of the trials that failed."""

import functools
from typing import Any, NamedTuple

import numpy as np

from coversweep.storage.query.tally import Tally
from coversweep.tasks.arrays import Floats

Z = 1.959963984540054
_RESAMPLES = 1000


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def ratio(above: Any, below: Any) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(np.where(below > 0, above, np.nan) / np.where(below > 0, below, 1))


def wilson(hits: Any, trials: Any, failed: Any = 0) -> Estimate:
    def bound(successes: Any, sign: int) -> Floats:
        n = trials + failed
        return np.asarray(
            (successes + Z**2 / 2 + sign * Z * np.sqrt(ratio(successes * (n - successes), n) + Z**2 / 4)) / (n + Z**2)
        )

    low = np.where((hits == 0) & (trials + failed > 0), 0.0, bound(hits, -1))
    high = np.where((hits == trials) & (trials + failed > 0), 1.0, bound(hits + failed, 1))
    return Estimate(ratio(hits, trials), low, high)


def deviation(sums: Tally) -> Floats:
    done, total, squares = sums.done[:, 0], sums.total[:, 0], sums.squares[:, 0]
    return np.sqrt(ratio(np.maximum(squares - ratio(total**2, done), 0), done - 1))


def student(count: Any) -> Floats:
    from scipy.special import stdtrit

    return np.asarray(stdtrit(np.maximum(count - 1, 1), 0.975))


def mean_interval(sums: Tally) -> Estimate:
    """Student's interval for a mean. It is NaN for a single trial, and takes no account of failures."""
    done = sums.done[:, 0]
    mean, half = ratio(sums.total[:, 0], done), ratio(student(done) * deviation(sums), np.sqrt(done))
    return Estimate(mean, mean - half, mean + half)


def with_failures(estimate: Estimate, sums: Tally, most: Any) -> Estimate:
    """For values from 0 to `most`."""
    done, failed = sums.done[:, 0], sums.failed[:, 0]
    unknown = (failed > 0) & np.isnan(estimate.low)
    low = np.where(unknown, 0, np.maximum(estimate.low, 0) * ratio(done, done + failed))
    high = np.where(unknown, most, most - (most - np.minimum(estimate.high, most)) * ratio(done, done + failed))
    return Estimate(estimate.value, low, high)


class Resampled(NamedTuple):
    """Each cell's mean, and its resamples (resample, cell) if all failed trials had the least or the most value."""

    means: Floats
    worst: Floats
    best: Floats
    stretch: float  # few groups make resamples too alike, by this factor

    @classmethod
    def of(cls, sums: Tally, groups_used: Any = None, most: float = 1.0) -> "Resampled":
        used = (sums.done + sums.failed).any(axis=0) if groups_used is None else groups_used
        count = int(used.sum())
        total, done, failed = (_resampling(count) @ part[:, used].T for part in (sums.total, sums.done, sums.failed))
        means = ratio(sums.total.sum(axis=1), sums.done.sum(axis=1))
        worst, best = (
            np.where(done + failed > 0, ratio(total + fill * failed, done + failed), means) for fill in (0, most)
        )
        stretch = float(student(count)) / Z * np.sqrt(count / (count - 1)) if count > 1 else np.nan
        return cls(means, worst, best, stretch)

    def span(self, worst: Floats, best: Floats) -> tuple[float, float]:
        """The interval of a statistic, from its values on the two kinds of resample."""
        ends = []
        for values, tail in ((worst, 0.025), (best, 0.975)):
            middle, end = np.quantile(values, [0.5, tail], method="nearest")
            ends.append(float(middle + self.stretch * (end - middle) if np.isfinite(middle) else end))
        return ends[0], ends[1]


@functools.lru_cache(8)
def _resampling(groups: int) -> Floats:
    """How often each resample holds each group. The seed is fixed, so that a query always gives the same answer."""
    return np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES).astype(float)
