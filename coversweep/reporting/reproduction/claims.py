"""A published claim beside our measurement, and the rules that give the verdict."""

import math
from typing import NamedTuple

import xarray as xr

from coversweep.reporting.cells import with_interval
from coversweep.reporting.page import Picture, Section
from coversweep.storage.query.intervals import Z, student

REPRODUCED, DIFFERS, UNTESTABLE = "reproduced", "differs", "not testable"


class Claim(NamedTuple):
    claim: str
    ours: str
    verdict: str


class Measured(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, result: xr.Dataset, name: str) -> "Measured":
        return cls(*(float(result[each]) for each in (name, "low", "high")))

    @classmethod
    def over_trials(cls, values: xr.DataArray) -> "Measured":
        """The mean over all cells. Trials are independent of each other, and cells are not."""
        each = values.mean([name for name in values.dims if name != "trial"]).values
        mean, half = float(each.mean()), float(student(len(each)) * each.std(ddof=1) / math.sqrt(len(each)))
        return cls(mean, mean - half, mean + half)

    def less(self, independent: "Measured") -> "Measured":
        gap = self.value - independent.value
        half = math.hypot(self.high - self.low, independent.high - independent.low) / 2
        return Measured(gap, gap - half, gap + half)

    def __format__(self, digits: str) -> str:
        return with_interval(self.value, self.low, self.high, int(digits or 3))

    def within(self, low: float = -math.inf, high: float = math.inf) -> str:
        """The verdict on a claim that the true value lies between these."""
        return verdict(low < self.low and self.high < high, self.high < low or self.low > high)

    def matches(self, published: float, rounding: float, error: float = 0.0) -> str:
        """The verdict on a number that was rounded by up to `rounding`, and has the standard error `error`."""
        gap = rounding + math.hypot((self.high - self.low) / 2, Z * error)
        return verdict(abs(self.value - published) <= gap, abs(self.value - published) > gap)


def verdict(holds: object, fails: object) -> str:
    """Where the data show neither, the claim is not testable with them."""
    return REPRODUCED if holds else DIFFERS if fails else UNTESTABLE


def exhibit(title: str, claims: list[Claim], pictures: list[Picture]) -> Section:
    return Section(title, claims=claims, pictures=pictures, minor=True)
