"""Where a measured curve last falls through a level, with the error of the sampling and that of the grid."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from coversweep.storage.query.intervals import Resampled
from coversweep.storage.query.tally import Tally
from coversweep.tasks.arrays import Bools, Floats, Ints

_STEEPEST_DROP = 2.5  # in standard normal units; a step that falls further says little of the curve within it
_WIDEST_STEP = np.log(2.0) + 1e-9
WITHIN, BELOW, ABOVE, NO_DATA = "within the grid", "below the grid", "above the grid", "no data"


class Crossing(NamedTuple):
    side: str
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    step: int = -1  # the crossing lies between this cell and the next
    share: float = np.nan  # of that step, in log x, that comes before the crossing
    drop: float = np.nan  # over that step, in standard normal units
    grid_error: float = 0.0  # relative; ∞ if the interval is the whole step


def find_crossing(x: Floats, neighbours: Bools, sums: Tally, level: float = 0.5, resolution: float = 1.0) -> Crossing:
    """For cells at ascending x, with values from 0 to 1. `neighbours` marks steps with no possible cell within them.

    The curve is interpolated on a probit scale against log x, on which Cover's is nearly straight. `resolution` is
    how many binary outcomes one trial's value is worth.
    """
    if not sums.done.any():
        return Crossing(NO_DATA)
    resampled = Resampled.of(sums)
    known = np.flatnonzero(~np.isnan(resampled.means))
    curve = _Curve(np.log(x), 0.25 / (resolution * (sums.done + sums.failed).sum(axis=1) + 0.5), level)
    measured = curve._replace(u=curve.u[known], edge=curve.edge[known])
    (step,), (u,) = measured.crossings(resampled.means[None, known])
    if not np.isfinite(u):
        return Crossing(BELOW if u < 0 else ABOVE)
    low, high = resampled.span(curve.crossings(resampled.worst)[1], curve.crossings(resampled.best)[1])
    z = measured.probits(resampled.means[known])
    drop, error = float(z[step] - z[step + 1]), 0.0
    if not neighbours[known[step]] or known[step + 1] - known[step] > 1:
        error = measured.grid_error(resampled.means[known], step, u) if drop <= _STEEPEST_DROP else np.inf
    if error == np.inf:
        low, high = np.minimum(low, measured.u[step]), np.maximum(high, measured.u[step + 1])
    else:
        low, high = low - error, high + error
    value, low, high = np.exp([u, np.minimum(low, u), np.maximum(high, u)]).tolist()
    share = float((u - measured.u[step]) / (measured.u[step + 1] - measured.u[step]))
    return Crossing(WITHIN, value, low, high, int(known[step]), share, drop, error)


class _Curve(NamedTuple):
    u: Floats  # log x
    edge: Floats  # how near to 0 or 1 each cell's value is taken to be, at the nearest
    level: float

    def probits(self, values: Floats, cells: Ints | slice = slice(None)) -> Floats:
        return np.asarray(ndtri(np.clip(values, self.edge[cells], 1 - self.edge[cells])) - ndtri(self.level))

    def crossings(self, values: Floats) -> tuple[Ints, Floats]:
        """For each row of values, the step and the place of its last fall; ∓∞ if that is off the grid."""
        rows, cells = np.arange(len(values)), values.shape[1]
        reached = values >= self.level
        reached[:, -1] &= (values[:, -1] > self.level) | (cells == 1)  # to end exactly on the level is to cross there
        last = cells - 1 - reached[:, ::-1].argmax(axis=1)
        step, after = np.minimum(last, max(cells - 2, 0)), np.minimum(last + 1, cells - 1)
        before_z, after_z = self.probits(values[rows, step], step), self.probits(values[rows, after], after)
        share = np.clip(before_z / np.maximum(before_z - after_z, 1e-12), 0, 1)
        places = np.where(last == cells - 1, np.inf, self.u[step] + share * (self.u[after] - self.u[step]))
        return step, np.where(reached.any(axis=1), places, -np.inf)

    def grid_error(self, values: Floats, step: int, place: float) -> float:
        """How far the bend in the curve could move the crossing; ∞ if the step is too coarse to tell."""
        u, z, (left, right) = self.u, self.probits(values), self.u[step : step + 2]
        inside = (values > 0) & (values < 1)
        if right - left > _WIDEST_STEP or not inside[step : step + 2].all():
            return np.inf
        slopes = np.diff(z) / np.diff(u)
        bends = [
            (slopes[at + 1] - slopes[at]) / (u[at + 2] - u[at])
            for at in (step - 1, step)
            if at >= 0 and inside[at : at + 3].sum() == 3
        ]
        if bends:
            return float(1.5 * max(map(abs, bends)) * (place - left) * (right - place) / max(-slopes[step], 1e-12))
        share = (values[step] - self.level) / (values[step] - values[step + 1])  # else as far as a plain straight line
        return float(abs(np.log(np.exp(left) + share * (np.exp(right) - np.exp(left))) - place))
