"""What an observer is given, and what it gives back."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from coversweep.tasks.arrays import LANES, Array, Floats, Ints
from coversweep.tasks.sources import Source
from coversweep.tasks.streams import HEAD, Purpose, Streams, normal, tile_size, uniform

Labels = Literal["random", "planted", "exhaustive"]
PART_VALUES = 2**17  # coordinates drawn at a time, so that they stay in the cache


class Status(enum.IntEnum):
    """How a trial ended. From RAISED on it is a failure, which has no values and is tried again."""

    FINISHED = 0
    OUT_OF_BUDGET = 1
    DIVERGED = 2
    RAISED = 3
    CRASHED = 4
    TIMED_OUT = 5


class Samples(NamedTuple):
    """Points (sample, point, feature) with labels ±1, and the trial that each sample comes from."""

    X: Floats
    y: Floats
    seed: int
    trials: Ints

    def head(self, size: int) -> "Samples":
        return self._replace(X=np.ascontiguousarray(self.X[:, :size]), y=np.ascontiguousarray(self.y[:, :size]))

    def uniforms(self, count: int) -> Floats:
        """Random numbers for an observer's own use, `count` per sample, keyed by the trial."""
        first = int(self.trials.min())
        streams = Streams(self.seed, self.X.shape[2], range(first, int(self.trials.max()) + 1))
        return streams.draw(Purpose.OBSERVER, uniform, count)[self.trials - first]


@dataclass(frozen=True)
class Batch:
    """Consecutive trials at one d, to be measured at each of the ascending sizes. Points are drawn on demand."""

    source: Source
    labels: Labels
    seed: int
    d: int
    sizes: Ints
    trials: range

    @property
    def streams(self) -> Streams:
        return Streams(self.seed, self.d, self.trials)

    def points(self, stop: int, start: int = 0) -> Floats:
        return self.source.points(self.streams, stop, start)

    def samples(self, size: int) -> Samples:
        X = self.points(size)
        if self.labels == "planted":
            normals = self.streams.draw(Purpose.PLANE, normal, self.d)
            positive = np.einsum("tnd,td->tn", X - self.source.centre(self.streams), normals) > 0
        else:
            positive = self.streams.draw(Purpose.LABELS, uniform, size) < 0.5
        return Samples(X, positive * 2.0 - 1.0, self.seed, np.arange(self.trials.start, self.trials.stop))

    def parts(self, size: int) -> Iterator[Self]:
        """The batch in pieces whose first `size` points are few enough to draw at once."""
        fitting = 1 << max(PART_VALUES // (size * self.d), 1).bit_length() - 1
        # A piece smaller than a tile would draw the tile's shared head again and again.
        length = max(fitting, tile_size(self.d) * HEAD // max(size, HEAD), LANES if size * self.d < 2**21 else 1)
        for base in range(self.trials.start - self.trials.start % length, self.trials.stop, length):
            yield replace(self, trials=range(max(base, self.trials.start), min(base + length, self.trials.stop)))


@dataclass
class Outcomes:
    """Arrays over (size, trial), named as in the cube, with −1 or NaN for no value, and why any trials failed."""

    values: dict[str, Array]
    reasons: list[str] = field(default_factory=list)

    @classmethod
    def finished(cls, **values: Array) -> Self:
        return cls(values | {"status": np.full(next(iter(values.values())).shape, Status.FINISHED, np.int8)})

    @classmethod
    def join(cls, parts: Sequence["Outcomes"], along: Literal["size", "trial"]) -> Self:
        """One after another. Reasons keep the order of the failed entries of `status`, read size by size."""
        axis = int(along == "trial")
        values = {name: np.concatenate([part.values[name] for part in parts], axis) for name in parts[0].values}
        if not any(part.reasons for part in parts):
            return cls(values)
        reasons = np.concatenate([part.reason_table() for part in parts], axis)
        return cls(values, reasons[values["status"] >= Status.RAISED].tolist())

    def reason_table(self) -> Array:
        table = np.full(self.values["status"].shape, "", object)
        table[self.values["status"] >= Status.RAISED] = self.reasons
        return table
