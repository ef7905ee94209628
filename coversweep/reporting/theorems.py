"""Tables of what theory says."""

import numpy as np
import pandas as pd

from coversweep.tasks import theory

_MOST_COUNTED_BITS = 4000


def _grid(name: str, sizes: list[int], dimensions: list[int]) -> pd.DataFrame:
    return pd.DataFrame({name: sizes * len(dimensions), "d": [d for d in dimensions for _ in sizes]})


def cover_table(sizes: list[int], dimensions: list[int]) -> pd.DataFrame:
    """A count of more than about a thousand digits is left out."""
    table = _grid("N", sizes, dimensions)
    N, d = table["N"].to_numpy(), table["d"].to_numpy()
    numbers = {"f": theory.fraction(N, d), "p": theory.capacity_distribution(N, d)}
    short = np.minimum(N, (d + 1) * np.log2(N)) <= _MOST_COUNTED_BITS
    counts = [theory.count(*cell) if fits else np.nan for *cell, fits in zip(N, d, short, strict=True)]
    return table.assign(count=pd.Series(counts, dtype=object), **numbers)


def vertex_table(sizes: list[int], dimensions: list[int], points: str) -> pd.DataFrame:
    table = _grid("M", sizes, dimensions)
    fsep = theory.expected_vertices(table["M"].to_numpy(), table["d"].to_numpy(), points)
    return table.assign(fsep=fsep, fraction=fsep / table["M"])
