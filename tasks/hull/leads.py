"""Checking given weights: do they put their row strictly first?"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from coversweep.tasks import rational
from coversweep.tasks.arrays import ROUNDOFF, UNDERFLOW, Bools, Floats, Ints

_SCORES_AT_ONCE = 2**19


class Leads(NamedTuple):
    """Per subject: its strongest rival, how far it leads that rival, and a bound on the error of any lead."""

    rivals: Ints
    leads: Floats
    errors: Floats


def measure_leads(subjects: Floats, weights: Floats, field: Floats, own_rows: Ints | None = None) -> Leads:
    """Score a field (row, feature) under each subject's weights, but for its own row. Leading axes broadcast."""
    rivals, best = np.zeros(weights.shape[:-1], np.int64), np.full(weights.shape[:-1], -np.inf)
    width = min(field.shape[-2], 4096)
    height = max(1, _SCORES_AT_ONCE // (width * int(np.prod(weights.shape[:-2]))))
    with np.errstate(all="ignore"):
        for left in range(0, field.shape[-2], width):
            columns = np.ascontiguousarray(field[..., left : left + width, :].swapaxes(-1, -2))
            for top in range(0, weights.shape[-2], height):
                some = slice(top, top + height)
                scores = weights[..., some, :] @ columns
                if own_rows is not None:
                    present = np.flatnonzero((own_rows[some] >= left) & (own_rows[some] < left + width))
                    scores[..., present, own_rows[some][present] - left] = -np.inf
                strongest = scores.argmax(axis=-1)
                score = np.take_along_axis(scores, strongest[..., None], -1)[..., 0]
                rivals[..., some] = np.where(score <= best[..., some], rivals[..., some], strongest + left)
                best[..., some] = np.maximum(best[..., some], score)
        sizes = np.abs(field).max(axis=-2, keepdims=True) + np.abs(subjects) + UNDERFLOW
        bulk = (sizes * (np.abs(weights) + UNDERFLOW)).sum(axis=-1)
        errors = 4 * (field.shape[-1] + 4) * ROUNDOFF * bulk + UNDERFLOW
        return Leads(rivals, (subjects * weights).sum(axis=-1) - best, errors)


def strictly_first(
    points: Floats, rows: Ints, weights: Floats, exact_weights: Mapping[int, Sequence[Fraction]] | None = None
) -> Bools:
    """Whether each row's weights put it strictly first, as a proved fact. A leading axis may count trials."""
    if points.shape[-2] == 1:
        return np.ones(weights.shape[:-1], bool)
    _, leads, errors = measure_leads(points[..., rows, :], weights, points, rows)
    first = leads > errors
    doubtful = ~first & ~(leads < -errors) & np.isfinite(weights).all(axis=-1) & weights.any(axis=-1)
    for *trial, subject in np.argwhere(doubtful).tolist():
        exact = (exact_weights or {}).get(int(rows[subject]), weights[*trial, subject].tolist())
        first[*trial, subject] = rational.separates(
            points[tuple(trial)], np.arange(points.shape[-2]) == rows[subject], exact
        )
    return first
