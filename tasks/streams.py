"""Keyed random numbers. Each depends only on (seed, purpose, d, trial, position), never on how work was divided."""

import enum
import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coversweep.tasks.arrays import Array, Floats

HEAD = 1024  # positions that a tile of trials draws from one shared stream
BLOCK = 65536  # later positions come from a stream per trial and block

Draw = Callable[[np.random.Generator, tuple[int, int]], Array]


class Purpose(enum.IntEnum):
    POINTS = 0
    LABELS = 1
    PLANE = 2
    FEATURES = 3
    OBSERVER = 4


def tile_size(d: int) -> int:
    """How many trials share a stream. Making one costs as much as drawing a few thousand numbers."""
    return 1 << max(1024 // d, 1).bit_length() - 1


def uniform(stream: np.random.Generator, shape: tuple[int, int]) -> Floats:
    return stream.random(shape)


def normal(stream: np.random.Generator, shape: tuple[int, int]) -> Floats:
    return stream.standard_normal(shape)


@dataclass(frozen=True)
class Streams:
    """The random numbers of consecutive trials at one d."""

    seed: int
    d: int
    trials: range

    def draw(self, purpose: Purpose, draw: Draw, stop: int, item: tuple[int, ...] = (), start: int = 0) -> Floats:
        """An array (trial, position, *item). `draw` makes one item for each entry of a (position, trial) shape."""
        drawn = np.empty((len(self.trials), stop - start, *item))
        tile, first, head = tile_size(self.d), self.trials.start, min(stop, HEAD)
        for base in range(first - first % tile, self.trials.stop, tile) if start < head else ():
            low, high = max(base, first), min(base + tile, self.trials.stop)
            shared = draw(self._stream(purpose, base, 0), (head, tile))  # position-major, so any head is a prefix
            drawn[low - first : high - first, : head - start] = shared[start:, low - base : high - base].swapaxes(0, 1)
        for base in range(start - start % BLOCK, stop, BLOCK) if stop > HEAD else ():
            origin, end = max(base, HEAD), min(base + BLOCK, stop)
            low = max(origin, start)
            for trial in self.trials:
                own = draw(self._stream(purpose, trial, 1 + base // BLOCK), (end - origin, 1))
                drawn[trial - first, low - start : end - start] = own[low - origin :, 0]
        return drawn

    def _stream(self, purpose: Purpose, trial: int, block: int) -> np.random.Generator:
        key = np.random.SeedSequence(self.seed, spawn_key=(int(purpose), self.d, trial, block))
        return np.random.Generator(np.random.SFC64(key))


@functools.cache
def fingerprint() -> str:
    """Changes when NumPy draws other numbers from the same seed."""
    stream = Streams(0, 1, range(1))._stream(Purpose.POINTS, 0, 0)
    draws = stream.standard_normal(4096).round(9), stream.random(64), stream.integers(1, 1000, 64)
    return hashlib.sha256(np.concatenate(draws).astype("<f8").tobytes()).hexdigest()[:16]
