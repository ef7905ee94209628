"""`one_against_all`: every row's verdict for one array."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from coversweep.tasks import rational
from coversweep.tasks.arrays import Array, Bools, Floats, Ints, as_points
from coversweep.tasks.cores import single_threaded_blas, worker_count
from coversweep.tasks.hull.contest import Contest, Results
from coversweep.tasks.hull.leads import measure_leads, strictly_first
from coversweep.tasks.hull.sieve import candidates
from coversweep.tasks.kernels.vertices import ABSENT

_ROWS_PER_CALL, _MANY_ROWS = (2**11, 2**14), 2**14
_LARGE_POLYGON = 256


class Extremes:
    """Which rows some weighting of the columns puts strictly first."""

    def __init__(self, points: Floats, nonnegative: bool, workers: int, *, sieved: bool) -> None:
        """The sieve is fast but keeps no witnesses, so `sieved` is a waste if they are sure to be asked for."""
        self.nonnegative, self._points, self._workers = nonnegative, points, workers
        with single_threaded_blas():
            self._entrants = entrants = candidates(points) if sieved else np.arange(len(points))
            self._contest = contest = Contest(points if len(entrants) == len(points) else points[entrants], nonnegative)
            self._results = results = _settle_all(contest, workers)
        self._winners = np.flatnonzero((results.lifetimes == 1) & (contest.second_twin[results.rows] == len(entrants)))
        self.separable: Bools = np.zeros(len(points), bool)
        self.separable[entrants[results.rows[self._winners]]] = True

    def __repr__(self) -> str:
        rule = " with no negative weight" if self.nonnegative else ""
        return f"<{self.separable.sum():,} of {len(self.separable):,} rows are separable from all the rest{rule}>"

    @property
    def hull(self) -> Ints:
        """The rows that are vertices, with their twins. The highest score is always at one of them."""
        is_vertex = np.zeros(len(self._entrants), bool)
        is_vertex[self._results.rows] = self._results.lifetimes == 1
        return self._entrants[is_vertex[self._contest.first_twin]]

    @functools.cached_property
    def weights(self) -> Array:
        """A row of weights per row of X, NaN unless it is separable. It holds `Fraction`s if floats did not do."""
        results = self._results
        weights = np.full(self._points.shape, np.nan)
        weights[self._entrants[results.rows[self._winners]]] = results.weights[self._winners]
        exact = {int(self._entrants[row]): values for row, values in results.exact_weights.items()}
        rows = np.array([row for row in exact if self.separable[row]], np.int64)
        _, leads, errors = measure_leads(self._points[rows], weights[rows], self._points, rows)
        doubtful = rows[~(leads > errors)]
        # In a thin set an exact check scores every row, so the first failure speaks for the others.
        if not all(strictly_first(self._points, row, weights[row])[0] for row in doubtful[:, None]):
            weights = weights.astype(object)
            weights[doubtful] = [exact[row] for row in doubtful]
        return weights

    def blockers(self) -> Ints:
        """Per row, its twin or the few rows that enclose it, padded with −1."""
        members = self._members
        return np.where(members >= 0, members, -1)

    def witness(self, row: int) -> dict[int, Fraction]:
        """Exact shares of other rows whose mixture equals this row, or with `nonnegative` matches or beats it."""
        members = self._members[row][self._members[row] != ABSENT]
        rows = np.append(members[members >= 0], row)
        if len(rows) == 1:
            return {}
        hint = [*range(len(rows)), *members[members < 0]]
        mixture = rational.decide(self._points[rows], rows == row, hint, nonnegative=self.nonnegative).mixture
        return {int(rows[index]): share for index, share in mixture.items() if rows[index] != row}

    def verify(self) -> bool:
        """Check every proof again without the compiled solver. It can take far longer than the solving did."""
        rows = np.flatnonzero(self.separable)
        weights = self.weights[rows]
        exact = dict(zip(rows.tolist(), weights.tolist(), strict=True)) if weights.dtype == object else None
        if self.nonnegative and (weights < 0).any():
            return False
        if not strictly_first(self._points, rows, weights.astype(float), exact).all():
            return False
        for row in np.flatnonzero(~self.separable).tolist():
            shares = {row: Fraction(1)} | self.witness(row)
            mixture = dict(enumerate(shares.values()))
            if not rational.mixtures_meet(
                self._points[list(shares)], np.arange(len(shares)) == 0, mixture, self.nonnegative
            ):
                return False
        return True

    @functools.cached_property
    def _members(self) -> Ints:
        count = len(self._points)
        if len(self._entrants) < count:
            return Extremes(self._points, self.nonnegative, self._workers, sieved=False)._members
        contest, results = self._contest, self._results
        members = np.full((count, results.members.shape[1]), ABSENT, np.int32)
        enclosed = results.lifetimes == 0
        members[results.rows[enclosed]] = results.members[enclosed]
        twins = np.where(contest.first_twin == np.arange(count), contest.second_twin, contest.first_twin)
        members[twins < count] = ABSENT
        members[twins < count, 0] = twins[twins < count]
        return members


def one_against_all(X: ArrayLike, nonnegative: bool = False, *, workers: int | None = None) -> Extremes:
    """Decide for every row of X whether some weights score it strictly above all other rows, with proofs.

    `nonnegative` allows no negative weight. `workers` limits the threads; by default every core is used.
    """
    return Extremes(as_points(X), bool(nonnegative), worker_count(workers), sieved=True)


def _settle_all(contest: Contest, workers: int) -> Results:
    if contest.points.shape[1] != 2 or contest.nonnegative or len(contest.distinct) < _LARGE_POLYGON:
        return _search(contest, contest.distinct, workers)
    found = contest.polygon()
    rest = np.setdiff1d(contest.distinct, found.rows, assume_unique=True)
    return Results.joined([found, _search(contest, rest, workers)]) if len(rest) else found


def _search(contest: Contest, rows: Ints, workers: int) -> Results:
    """Proving a vertex means passing all its rivals, so the hard rows wait until the enclosed ones are gone."""
    rows = contest.in_search_order(rows)
    attempt = functools.partial(contest.attempt, briefly=_are_mostly_enclosed(contest, rows))
    early = Results.joined(_in_pieces(attempt, rows, workers))
    if len(early.rows) == len(rows):
        return early
    rest = np.setdiff1d(rows, early.rows, assume_unique=True)
    contest = contest.without(early.rows[early.lifetimes == 0], len(rest))
    settle = functools.partial(contest.settle, sizes=np.array([len(contest.points)]), proofs=True)
    return Results.joined([early, *_in_pieces(settle, contest.in_search_order(rest), workers)])


def _are_mostly_enclosed(contest: Contest, rows: Ints) -> bool:
    """Whether brief searches would leave far fewer rivals, in a set so large that this matters."""
    if contest.nonnegative or len(rows) < _MANY_ROWS:
        return False
    sample = np.concatenate([run[: len(rows) // 1024] for run in np.array_split(rows, 16)])
    return bool((contest.attempt(sample, briefly=True).lifetimes == 0).sum() > 0.6 * len(sample))


def _in_pieces(work: Callable[[Ints], Results], rows: Ints, workers: int) -> list[Results]:
    # Each piece has to find its rivals anew, so they are as long as sharing the work allows.
    pieces = np.array_split(rows, -(-len(rows) // np.clip(len(rows) // (4 * workers - 3), *_ROWS_PER_CALL)))
    if len(pieces) == 1 or workers == 1:  # Ctrl-C gets in between the pieces
        return [work(piece) for piece in pieces]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)
