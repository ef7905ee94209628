"""Testing the first few rows of a huge set against all of it, exactly, a block at a time.

The probes are solved against a small field of rivals. Each pass over the set adds the rows that the weights found
so far do not provably beat, until a pass adds none.
"""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.hull.contest import Contest
from coversweep.tasks.hull.curve import Field, draw, join, separable_counts, spans
from coversweep.tasks.hull.leads import measure_leads
from coversweep.tasks.samples import Batch, Outcomes
from coversweep.tasks.steps import Call, Round, Settled, Steps
from coversweep.tasks.streams import BLOCK

_GROWTH = 4  # most probes fall to a small set, which is cheap to pass over


class Probes(NamedTuple):
    """Rows that are first so far, with their weights."""

    rows: Ints
    weights: Floats

    def take(self, chosen: Ints) -> "Probes":
        return Probes(self.rows[chosen], self.weights[chosen])


def probing_steps(batch: Batch, probes: int) -> Steps:
    largest = int(batch.sizes[-1])
    head = min(largest, max(probes, BLOCK // 2))
    early = batch.sizes[batch.sizes <= head]
    ((field, hits, leading),) = yield Round([Call(_open, batch, probes, head, early)], head / largest)
    if len(early):
        yield _estimate(early, hits, probes)
    done = head
    while done < largest:
        stop = min(_GROWTH * done, int(batch.sizes[batch.sizes > done][0]))
        field, leading = yield from _extend(batch, field, leading, head, done, stop)
        if stop in batch.sizes:
            yield _estimate(np.array([stop]), np.array([len(leading.rows)]), probes)
        done = stop


def _estimate(sizes: Ints, hits: Ints, probes: int) -> Settled:
    tested = np.minimum(sizes, probes)[:, None]
    return Settled(
        sizes, Outcomes.finished(fsep=hits[:, None] * (sizes[:, None] / tested), hits=hits[:, None], probes=tested)
    )


def _open(batch: Batch, probes: int, head: int, early: Ints) -> tuple[Field, Ints, Probes]:
    field = draw(batch, 0, head)
    contest = Contest(field.points)
    rows = contest.in_search_order(contest.distinct[contest.distinct < probes])
    sizes = np.union1d(early, [head])
    results = contest.settle(rows, sizes)
    leading = _solve(contest, rows[results.lifetimes == len(sizes)] if head < batch.sizes[-1] else rows[:0])
    return field, separable_counts(contest, results, sizes)[: len(early)], leading


def _solve(contest: Contest, rows: Ints) -> Probes:
    size = len(contest.points)
    results = contest.settle(rows[contest.second_twin[rows] == size], np.array([size]), proofs=True)
    return Probes(results.rows, results.weights).take(np.flatnonzero(results.lifetimes))


def _extend(batch: Batch, field: Field, pending: Probes, head: int, start: int, stop: int) -> Steps:
    """From probes that lead the first `start` rows, find those that lead the first `stop`."""
    safe, share = [pending.take(np.arange(0))], (stop - start) / int(batch.sizes[-1])
    while len(pending.rows):
        subjects, known = field.points[pending.rows], field.arrivals[head:]
        calls = [
            Call(_challenge, batch, subjects, pending.weights, known, *edges)
            for edges in spans(start, stop, 16 * BLOCK)
        ]
        found = yield Round(calls, share / 2)
        challenged = np.any([challenged for _, challenged in found], axis=0)
        safe.append(pending.take(np.flatnonzero(~challenged)))
        if not challenged.any():
            break
        field = join(field, *(rivals for rivals, _ in found))
        (pending,) = yield Round([Call(_solve, Call(Contest, field.points), pending.rows[challenged])])
        start, share = head, share / 2
    return field, Probes(np.concatenate([some.rows for some in safe]), np.concatenate([some.weights for some in safe]))


def _challenge(
    batch: Batch, subjects: Floats, weights: Floats, known: Ints, start: int, stop: int
) -> tuple[Field, Ints]:
    """From each block, every probe's strongest new rival unless it is provably beaten; and which probes had one."""
    rivals, challenged = [], np.zeros(len(subjects), np.int8)
    for edges in spans(start, stop, BLOCK):
        block = draw(batch, *edges)
        block = block.take(np.flatnonzero(~np.isin(block.arrivals, known)))
        if len(block.points):
            strongest, leads, errors = measure_leads(subjects, weights, block.points)
            block = block.take(np.unique(strongest[~(leads > errors)]))
            challenged |= ~(leads > errors)
        rivals.append(block)
    return join(*rivals), challenged
