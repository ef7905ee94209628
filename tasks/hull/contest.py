"""Every row against all the others. Floats go first, then floats on an exactly reshaped set, then rationals."""

import copy
import sys
import threading
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from coversweep.tasks import rational
from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.hull.frame import choose_frame, is_lopsided
from coversweep.tasks.hull.reshaping import Reshaping, reshape
from coversweep.tasks.kernels.polygon import polygon_weights
from coversweep.tasks.kernels.tree import build_tree
from coversweep.tasks.kernels.twins import distinct_rows, find_twins
from coversweep.tasks.kernels.vertices import ABSENT, Rules, Standing, settle_vertices

_STRAYS = 4  # so few open rows may be chance, and say nothing of the others
_LEAST_EFFORT = 16


@dataclass
class Results:
    """Per subject, how many of the sizes pass before it is enclosed, and the proofs for the last size."""

    rows: Ints
    lifetimes: Ints
    weights: Floats
    members: Ints  # enclosing rows, or axes as −1−j, padded with ABSENT
    exact_weights: dict[int, list[Fraction]] = field(default_factory=dict)  # by row, where `weights` only round them

    @classmethod
    def joined(cls, parts: list["Results"]) -> "Results":
        width = max(part.members.shape[1] for part in parts)
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.lifetimes for part in parts]),
            np.concatenate([part.weights for part in parts]),
            np.concatenate([_widened(part.members, width) for part in parts]),
            {row: weights for part in parts for row, weights in part.exact_weights.items()},
        )


class _Arena:
    """Some rows of a point set, whitened and indexed."""

    def __init__(self, points: Floats, rows: Ints, axes: Floats, literal: bool) -> None:
        entrants = points if len(rows) == len(points) else points[rows]
        self.frame = choose_frame(entrants, keep_axes=len(axes) > 0 or is_lopsided(entrants))
        self.points, self.rules = points, Rules(axes, self.frame.unit_directions(axes), literal)
        self.tree = build_tree(*self.frame.apply(entrants), rows)
        self.positions = np.zeros(len(points), np.int64)
        self.positions[self.tree.rows] = np.arange(len(rows))

    def settle(self, rows: Ints, sizes: Ints, proofs: bool, effort: int = sys.maxsize) -> Standing:
        standing = settle_vertices(self.points, self.tree, self.positions[rows], sizes, self.rules, proofs, effort)
        return standing._replace(weights=standing.weights @ self.frame.matrix.T)


class Contest:
    """Decides which distinct rows are vertices of the hull of the first `size` rows. Threads may share one."""

    def __init__(self, points: Floats, nonnegative: bool = False) -> None:
        self.points, self.nonnegative = points, nonnegative
        self.first_twin, self.second_twin = find_twins(points)
        self._enter(distinct_rows(self.first_twin))

    def _enter(self, distinct: Ints) -> None:
        self.distinct, self._subjects = distinct, len(distinct)
        self._entrants = self.points if len(distinct) == len(self.points) else self.points[distinct]
        self._built: _Arena | None = None
        self._reshapings: dict[bool, tuple[_Arena, Reshaping]] = {}
        self._orders: dict[tuple[int, int], Ints] = {}
        self._lock = threading.Lock()

    @property
    def _arena(self) -> _Arena:
        with self._lock:
            if self._built is None:
                d = self.points.shape[1]
                self._built = _Arena(self.points, self.distinct, np.eye(d * self.nonnegative, d), literal=True)
            return self._built

    def in_search_order(self, rows: Ints) -> Ints:
        """Neighbours have the same rivals, so they are best settled one after another."""
        return self._arena.tree.rows[np.sort(self._arena.positions[rows])]

    def in_portable_order(self, start: int, stop: int) -> Ints:
        """The distinct rows in a range, neighbours together, in an order on which all machines agree."""
        with self._lock:
            if (start, stop) not in self._orders:
                rows = self.distinct[(self.distinct >= start) & (self.distinct < stop)]
                middle = np.sort(self.points[:255, :16], axis=0)[min(len(self.points), 255) // 2]
                corners = (self.points[rows, :16] > middle) @ (1 << np.arange(len(middle)))
                self._orders[start, stop] = rows[np.argsort(corners.astype(np.uint16), kind="stable")]
            return self._orders[start, stop]

    def polygon(self) -> Results:
        """Those rows in the plane that are proved to be vertices at the full size without any search."""
        weights = polygon_weights(self._entrants)
        proved = np.flatnonzero(~np.isnan(weights[:, 0]))
        members = np.full((len(proved), 1), ABSENT, np.int32)
        return Results(self.distinct[proved], np.ones_like(proved), weights[proved], members)

    def attempt(self, rows: Ints, briefly: bool) -> Results:
        """Those of the rows that floats settle at the full size; `briefly`, without any long search."""
        effort = max(_LEAST_EFFORT, len(self._arena.tree.leaves) // 128) if briefly else sys.maxsize
        standing = self._arena.settle(rows, np.array([len(self.points)]), True, effort)
        settled = standing.alive == standing.dead
        return Results(rows[settled], standing.alive[settled], standing.weights[settled], standing.members[settled])

    def without(self, enclosed: Ints, open_rows: int) -> "Contest":
        """The same contest among fewer rivals, at the full size only. A row that beats the vertices beats them all."""
        fewer = copy.copy(self)
        # With no negative weight a row can tie with one that it encloses, so that one must stay.
        if len(enclosed) and not self.nonnegative:
            fewer._enter(np.setdiff1d(self.distinct, enclosed, assume_unique=True))
        fewer._subjects = open_rows
        return fewer

    def settle(self, rows: Ints, sizes: Ints, proofs: bool = False) -> Results:
        """Settle some of the `distinct` rows at each of the ascending sizes."""
        standing = self._arena.settle(rows, sizes, proofs)
        results = Results(rows, standing.alive, standing.weights, standing.members)
        # Spreading a thin set helps where shares add up to 1, but beside their total it squeezes the allowed weights.
        for keep_axes in (False, True) if self.nonnegative else (False,):
            if self._reshaping_pays((standing.alive < standing.dead).sum(), len(rows)):
                self._retry_reshaped(keep_axes, sizes, proofs, standing, results)
        for index in np.flatnonzero(standing.alive < standing.dead).tolist():
            self._finish_exactly(index, sizes[: standing.dead[index]], results)
        return results

    def _reshaping_pays(self, open_rows: int, tried: int) -> bool:
        """Whether it costs less than the rational verdicts that all rows are likely to need."""
        d = self.points.shape[1]
        values = len(self.distinct) * d
        return bool((open_rows - _STRAYS) * self._subjects * (50 + d**3 / 3 + values / 500) > tried * values)

    def _reshaped(self, keep_axes: bool) -> tuple[_Arena, Reshaping]:
        with self._lock:
            if keep_axes not in self._reshapings:
                shape = reshape(self._entrants, self.nonnegative, keep_axes)
                by_row = np.zeros((len(self.points), shape.points.shape[1]))
                by_row[self.distinct] = shape.points
                self._reshapings[keep_axes] = _Arena(by_row, self.distinct, shape.axes, literal=False), shape
            return self._reshapings[keep_axes]

    def _retry_reshaped(self, keep_axes: bool, sizes: Ints, proofs: bool, standing: Standing, results: Results) -> None:
        arena, shape = self._reshaped(keep_axes)
        open_ = np.flatnonzero(standing.alive < standing.dead)
        again = arena.settle(results.rows[open_], sizes, proofs)
        standing.alive[open_] = np.maximum(standing.alive[open_], again.alive)
        standing.dead[open_] = np.minimum(standing.dead[open_], again.dead)
        _set_members(results, open_, again.members)
        for k in np.flatnonzero(again.alive == len(sizes)) if proofs else ():
            _set_exact_weights(results, open_[k], shape.original_weights(again.weights[k]))

    def _finish_exactly(self, index: int, sizes: Ints, results: Results) -> None:
        row, members = results.rows[index], results.members[index]
        for size in sizes[results.lifetimes[index] :]:
            verdict = self.verdict(row, members[(members != ABSENT) & (members < size)], size)
            if verdict.weights is None:
                _set_members(results, index, np.array([other for other in verdict.mixture if other != row]))
                return
            results.lifetimes[index] += 1
            if len(results.weights):
                _set_exact_weights(results, index, verdict.weights)

    def verdict(self, row: int, hint: Ints, size: int) -> rational.Verdict:
        """One distinct row's verdict in rationals, started from the members in `hint`."""
        rows = self.distinct[: np.searchsorted(self.distinct, size)]
        if len(rows) == 1:
            return rational.Verdict([Fraction(1)] * self.points.shape[1], {})
        members = np.append(hint, row)
        start = np.where(members < 0, members, np.searchsorted(rows, members))
        entrants = self._entrants[: len(rows)]
        lens = self._reshapings[False][1].lens(len(rows)) if False in self._reshapings else None
        weights, mixture = rational.decide(entrants, rows == row, start, nonnegative=self.nonnegative, lens=lens)
        return rational.Verdict(weights, {int(rows[index]): share for index, share in mixture.items()})


def _widened(members: Ints, width: int) -> Ints:
    lacking = width - members.shape[1]
    return np.pad(members, ((0, 0), (0, lacking)), constant_values=ABSENT) if lacking > 0 else members


def _set_members(results: Results, subjects: Ints | int, members: Ints) -> None:
    results.members = _widened(results.members, members.shape[-1])
    results.members[subjects] = ABSENT
    results.members[subjects, : members.shape[-1]] = members


def _set_exact_weights(results: Results, index: int, weights: list[Fraction]) -> None:
    peak = max(map(abs, weights))
    results.exact_weights[int(results.rows[index])] = exact = [weight / peak for weight in weights]
    results.weights[index] = [float(weight) for weight in exact]
