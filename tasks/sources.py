"""Where points come from. To add a source, subclass `Distribution` and list it in `DISTRIBUTIONS`."""

import functools
import hashlib
from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from coversweep.tasks.arrays import Array, Floats
from coversweep.tasks.settings import Number, Settings, Whole
from coversweep.tasks.streams import Purpose, Streams, uniform


class Source(ABC):
    """Points keyed by (seed, d, trial, index)."""

    kind: ClassVar[str]

    @abstractmethod
    def points(self, streams: Streams, stop: int, start: int = 0) -> Floats:
        """An array (trial, point, feature)."""

    @abstractmethod
    def centre(self, streams: Streams) -> Floats | float:
        """The centre of the distribution, to be broadcast against its points."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What a store must find unchanged before it takes more results."""


class Distribution(Settings, Source):
    @abstractmethod
    def draw(self, stream: np.random.Generator, shape: tuple[int, int], d: int) -> Array:
        """An array (*shape, d) that consumes the stream in order."""

    def points(self, streams: Streams, stop: int, start: int = 0) -> Floats:
        return streams.draw(Purpose.POINTS, functools.partial(self.draw, d=streams.d), stop, (streams.d,), start)

    def centre(self, streams: Streams) -> float:
        return 0.0

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.model_dump()}


class Gaussian(Distribution):
    kind = "gaussian"

    def draw(self, stream: np.random.Generator, shape: tuple[int, int], d: int) -> Array:
        return stream.standard_normal((*shape, d))


class Cube(Distribution):
    kind = "cube"
    low: Number = -1.0
    high: Number = 1.0

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not 0 < self.high - self.low < np.inf:
            raise ValueError(f"low ({self.low:g}) should be below high ({self.high:g})")
        return self

    def draw(self, stream: np.random.Generator, shape: tuple[int, int], d: int) -> Array:
        points = stream.random((*shape, d))
        points *= self.high - self.low  # in two steps, so that no CPU fuses them and rounds differently
        points += self.low
        return points

    def centre(self, streams: Streams) -> float:
        return (self.low + self.high) / 2


class Sphere(Distribution):
    kind = "sphere"
    hidden_coordinates: ClassVar[int] = 0

    def draw(self, stream: np.random.Generator, shape: tuple[int, int], d: int) -> Array:
        points = stream.standard_normal((*shape, d + self.hidden_coordinates))
        squares = np.zeros(shape)
        for j in range(points.shape[2]):  # a fixed order of summation gives the same bits on every CPU
            squares += points[..., j] ** 2
        return points[..., :d] / np.sqrt(squares)[..., None]


class Ball(Sphere):
    kind = "ball"
    hidden_coordinates = 2  # a sphere in d + 2 dimensions projects uniformly onto the ball


class Integers(Distribution):
    kind = "integers"
    range: Annotated[Whole, Field(ge=1, le=10**15)]

    def draw(self, stream: np.random.Generator, shape: tuple[int, int], d: int) -> Array:
        return stream.integers(1, self.range + 1, (*shape, d))

    def centre(self, streams: Streams) -> float:
        return (1 + self.range) / 2


DISTRIBUTIONS: dict[str, type[Distribution]] = {kind.kind: kind for kind in (Gaussian, Cube, Ball, Sphere, Integers)}


class RealData(Source):
    """A matrix of samples by features. A trial draws its rows and its features without replacement.

    It pickles as its digest alone. The values reach each worker once, through `receive`.
    """

    kind = "data"
    received: ClassVar[dict[str, "RealData"]] = {}

    def __init__(self, values: Floats) -> None:
        self.values = np.require(values, np.float64, ["C", "W"])
        self.means = self.values.mean(axis=0)
        self.digest = hashlib.sha256(self.values + 0.0).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return RealData._look_up, (self.digest,)

    @classmethod
    def receive(cls, values: Floats) -> None:
        data = cls(values)
        cls.received[data.digest] = data

    @classmethod
    def _look_up(cls, digest: str) -> "RealData":
        return cls.received[digest]

    def points(self, streams: Streams, stop: int, start: int = 0) -> Floats:
        from coversweep.tasks.kernels.choice import choose, gather

        rows = choose(streams.draw(Purpose.POINTS, uniform, stop), len(self.values))
        return gather(self.values, np.ascontiguousarray(rows[:, start:]), self._features(streams))

    def centre(self, streams: Streams) -> Floats:
        return np.asarray(self.means[self._features(streams)][:, None, :])

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "shape": list(self.values.shape), "sha256": self.digest}

    def _features(self, streams: Streams) -> Array:
        from coversweep.tasks.kernels.choice import choose

        return choose(streams.draw(Purpose.FEATURES, uniform, streams.d), self.values.shape[1])
