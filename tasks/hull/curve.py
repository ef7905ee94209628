"""One trial's exact Fsep at every M, as rounds of calls that any worker can make from the seed.

hull(A ∪ B) = hull(hull A ∪ hull B), so points that are enclosed when they arrive can be dropped for good.
"""

import functools
import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.hull import sieve
from coversweep.tasks.hull.contest import Contest, Results
from coversweep.tasks.hull.cost import MOST_VALUES, row_seconds
from coversweep.tasks.kernels.fan import Fan
from coversweep.tasks.samples import Batch, Outcomes
from coversweep.tasks.steps import Call, Once, Round, Settled, Steps
from coversweep.tasks.streams import BLOCK

_SECONDS_PER_CALL = 0.5
_FAN_IN = 8


class Field(NamedTuple):
    """Some of a trial's points, in order of arrival."""

    arrivals: Ints
    points: Floats

    def take(self, rows: Ints) -> "Field":
        return Field(self.arrivals[rows], self.points[rows])


def join(*fields: Field) -> Field:
    return Field(
        np.concatenate([field.arrivals for field in fields]), np.concatenate([field.points for field in fields])
    )


def draw(batch: Batch, start: int, stop: int) -> Field:
    return Field(np.arange(start, stop), batch.points(stop, start)[0])


def curve_steps(batch: Batch) -> Steps:
    largest = int(batch.sizes[-1])
    sieving = batch.d <= sieve.MOST_DIMENSIONS and largest >= 4 * sieve.FIRST_POINTS
    if not sieving and largest * batch.d <= MOST_VALUES:
        yield from _count(Once(Call(_drawn_contest, batch, largest)), batch, batch.sizes, batch.sizes, 1.0)
        return
    hulls: list[Field] = []
    stops = [
        sieve.FIRST_POINTS * sieve.GROWTH**k for k in range(8) if 8 * sieve.FIRST_POINTS * sieve.GROWTH**k < largest
    ]
    for start, stop in itertools.pairwise([0, *(stops or [sieve.FIRST_POINTS]), largest]):
        sizes = np.append(batch.sizes[(batch.sizes > start) & (batch.sizes < stop)], stop)
        share = (stop - start) / largest
        fans = Once(Call(_fans, hulls[:1] + hulls[1:][-1:] if sieving else []))
        pieces = yield Round(_gathering(replace(batch, sizes=sizes), fans, start, stop), 0.7 * share)
        field = join(*hulls[-1:], *pieces)
        if field.points.size > MOST_VALUES:
            (field,) = yield Round([Call(_merge, sizes, field)])
        contest = Once(Call(Contest, field.points))
        hulls.append(
            field.take((yield from _count(contest, batch, sizes, np.searchsorted(field.arrivals, sizes), 0.3 * share)))
        )


def _count(contest: Once, batch: Batch, sizes: Ints, rows_at: Ints, share: float) -> Steps:
    """Settle rows in order of arrival, so that each size is final as early as can be. Returns the hull's rows."""
    rows_per_call = max(int(_SECONDS_PER_CALL / row_seconds(rows_at[-1], batch.d)), rows_at[-1] // 1024, 1)
    counts, hull, start, first = np.zeros(len(sizes)), [], 0, 0
    for last, stop in enumerate(rows_at.tolist()):
        if stop - start < rows_per_call and last + 1 < len(sizes):
            continue
        pieces = -(-(stop - start) // rows_per_call)
        calls = [Call(_count_piece, contest, rows_at, start, stop, piece, pieces) for piece in range(pieces)]
        for piece_counts, piece_hull in (yield Round(calls, share * (stop - start) / rows_at[-1])):
            counts += piece_counts
            hull.append(piece_hull)
        if len(asked := first + np.flatnonzero(np.isin(sizes[first : last + 1], batch.sizes))):
            yield Settled(sizes[asked], Outcomes.finished(fsep=counts[asked, None]))
        start, first = stop, last + 1
    return np.sort(np.concatenate(hull))


def _drawn_contest(batch: Batch, size: int) -> Contest:
    return Contest(batch.points(size)[0])


def _count_piece(shared: Once, sizes: Ints, start: int, stop: int, piece: int, pieces: int) -> tuple[Ints, Ints]:
    contest: Contest = shared.get()
    rows = np.array_split(contest.in_portable_order(start, stop), pieces)[piece]
    results = contest.settle(contest.in_search_order(rows), sizes)
    return separable_counts(contest, results, sizes), _with_twins(
        contest, results.rows[results.lifetimes == len(sizes)]
    )


def separable_counts(contest: Contest, results: Results, sizes: Ints) -> Ints:
    """At each size, how many of the settled rows have arrived, are still vertices, and have no twin yet."""
    born = np.searchsorted(sizes, results.rows, side="right")
    ended = np.minimum(results.lifetimes, np.searchsorted(sizes, contest.second_twin[results.rows], side="right"))
    tally = functools.partial(np.bincount, minlength=len(sizes) + 1)
    return np.cumsum(tally(born) - tally(ended))[:-1]


def _with_twins(contest: Contest, rows: Ints) -> Ints:
    """One twin is enough to tell that a vertex is not alone."""
    twins = contest.second_twin[rows]
    return np.sort(np.concatenate([rows, twins[twins < len(contest.points)]]))


def _gathering(batch: Batch, fans: Once, start: int, stop: int) -> list[Call]:
    """Trees of calls that draw blocks of points, thin them and merge them."""
    span = BLOCK * max(1, MOST_VALUES // 2 // (BLOCK * max(batch.d, 3)))
    leaves = [Call(_gather, batch, fans, *edges) for edges in spans(start, stop, span)]
    if len(leaves) <= _FAN_IN:
        return leaves
    return [Call(_merge, batch.sizes, *leaves[i : i + _FAN_IN]) for i in range(0, len(leaves), _FAN_IN)]


def spans(start: int, stop: int, length: int) -> list[tuple[int, int]]:
    """The range cut at the multiples of `length`."""
    return list(itertools.pairwise([start, *range(start - start % length + length, stop, length), stop]))


def _fans(hulls: list[Field]) -> list[Fan]:
    return [fan for hull in hulls if (fan := sieve.build_fan(hull.points)) is not None]


def _gather(batch: Batch, fans: Once, start: int, stop: int) -> Field:
    blocks = (draw(batch, *edges) for edges in spans(start, stop, BLOCK))
    field = join(*(block.take(sieve.survivors(block.points, fans.get())) for block in blocks))
    return _reduced(field, batch.sizes) if field.points.size > MOST_VALUES / _FAN_IN / 4 else field


def _merge(sizes: Ints, *fields: Field) -> Field:
    return _reduced(join(*fields), sizes)


def _reduced(field: Field, sizes: Ints) -> Field:
    """Without the points that the field's own points enclose at the first size that includes them."""
    if not len(field.points):
        return field
    contest, rows_at = Contest(field.points), np.searchsorted(field.arrivals, sizes)
    results = contest.settle(contest.in_search_order(contest.distinct), rows_at)
    lived = results.lifetimes > np.searchsorted(rows_at, results.rows, side="right")
    return field.take(_with_twins(contest, results.rows[lived]))
