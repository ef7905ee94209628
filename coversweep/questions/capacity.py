"""Finding where f falls to 1/2 without a grid: bracket it with a few trials, then spend the rest beside it."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from coversweep.storage.cube import open_cube
from coversweep.storage.journal import Request
from coversweep.storage.location import StoreName
from coversweep.storage.manifest import find_manifest
from coversweep.storage.query import crossing
from coversweep.storage.query.complexity import complexity, curve_crossing
from coversweep.storage.query.intervals import Z, wilson
from coversweep.storage.query.selection import Selection
from coversweep.storage.query.tally import GROUPS, Tally, check_criterion, separation, tally
from coversweep.sweeps.run import Session, Where, session
from coversweep.sweeps.spec import Spec, parse_spec
from coversweep.tasks.arrays import Bools, Floats, Ints
from coversweep.tasks.errors import InputError
from coversweep.tasks.notes import note
from coversweep.tasks.sources import RealData

_PILOT = 32  # trials in a new cell
_FINE_DROP, _FINE_STEP = 1.8, 1.6  # a step that falls or spans more than this is split


@dataclass(frozen=True)
class Goal:
    precision: float
    budget: int
    max_ratio: float
    most_points: float = math.inf

    def __post_init__(self) -> None:
        if not 0 < self.precision < 1:
            raise InputError(f"precision is a fraction between 0 and 1, such as 0.02 for ±2%, not {self.precision}.")
        if not (self.budget >= 4 * _PILOT and 1 <= self.max_ratio < math.inf):
            raise InputError(f"budget must be at least {4 * _PILOT} trials, and max_ratio at least 1.")

    def next_step(self, d: int, sizes: Ints, curve: Tally | None) -> dict[int, int] | str:
        """The trials to have at some N next, or else the finding. Only the store decides, so a search resumes."""
        largest = int(min(self.max_ratio * 2 * (d + 1), self.most_points))
        if curve is None:
            return {min(2 * (d + 1), largest): _PILOT}
        found, curve = _cautious_crossing(sizes, d, curve)
        N, tried = sizes[curve.cells[:, 1]].tolist(), (curve.done + curve.failed).sum(axis=1).astype(int)
        spread = max(found.high - found.value, found.value - found.low) / found.value
        if found.side == crossing.NO_DATA:
            return "every trial failed"
        if spread <= self.precision:
            return f"known to ±{spread:.1%}"
        if found.side == crossing.WITHIN:
            wanted = self._near(found, N, tried, curve, spread)
        elif found.side == crossing.BELOW:
            wanted = {max(1, N[0] // 2): _PILOT}
        elif N[-1] < largest:
            wanted = {min(2 * N[-1], largest): _PILOT}
        elif not wilson(curve.total[-1].sum(), curve.done[-1].sum()).low > 0.5:
            wanted = {N[-1]: 4 * int(tried[-1])}
        else:
            return f"f stays above 1/2 up to N = {N[-1]:,}" + (
                ", which is all the data" if N[-1] >= self.most_points else ""
            )
        have, left = dict(zip(N, tried.tolist(), strict=True)), self.budget - int(tried.sum())
        if (share := left // len(wanted)) < _PILOT:
            return "the budget ended " + (
                f"at ±{spread:.1%}" if np.isfinite(spread) else "before the crossing was pinned down"
            )
        return {size: min(trials, have.get(size, 0) + share) for size, trials in wanted.items()}

    def _near(self, found: crossing.Crossing, N: list[int], tried: Ints, curve: Tally, spread: float) -> dict[int, int]:
        step, most = found.step, int(tried[found.step : found.step + 2].max())
        left, right = N[step], N[step + 1]
        values = curve.total.sum(axis=1)[step : step + 2] / np.maximum(tried[step : step + 2], 1)
        coarse = found.drop > _FINE_DROP or right > _FINE_STEP * left or values[0] == 1 or values[1] == 0
        if right - left > 1 and coarse:
            return {_between(left, right, 0.5): _PILOT}
        if found.low == 0:
            return {N[0] * 3 // 4: _PILOT} if N[0] > 1 else {left: 2 * most, right: 2 * most}
        if found.high == math.inf and step + 2 == len(N) and right < self.most_points:
            return {int(min(right * 4 // 3 + 1, self.most_points)): _PILOT, right: 2 * int(tried[-1])}
        # A cell right on the crossing leaves little to interpolate, but a crowd of them would all need every trial.
        bent, placed = found.grid_error > self.precision / 4, spread - found.grid_error < 2 * self.precision
        room = min(found.share, 1 - found.share) * math.log(right / left)
        if bent and placed and right - left > 1 and room > 2 * self.precision:
            return {_between(left, right, found.share): most}
        target = most * min(2.0, max(1.1, (spread / self.precision) ** 2))
        wanted = np.maximum(target * _worth(found, len(N), bent), _doubtful(curve) * np.minimum(target, 2 * tried))
        return {N[at]: math.ceil(wanted[at]) for at in np.flatnonzero(wanted > tried)}


def _between(left: int, right: int, share: float) -> int:
    return int(np.clip(round(left * (right / left) ** share), left + 1, right - 1))


def _worth(found: crossing.Crossing, cells: int, bent: bool) -> Floats:
    """The two cells beside the crossing earn trials by their weight in it, and the next two for showing the bend."""
    worth, weights = np.zeros(cells), np.array([1 - found.share, found.share])
    worth[max(found.step - 1, 0) : found.step + 3] = 1 / 4 if bent else 1 / 8
    worth[found.step : found.step + 2] = np.maximum(weights / weights.max(), 1 / 4)
    return worth


def _doubtful(curve: Tally) -> Bools:
    """The cells that may yet turn out to lie on the other side of 1/2, and so widen the interval."""
    separated, done, failed = (sums.sum(axis=1) for sums in (curve.total, curve.done, curve.failed))
    return np.asarray(abs(separated - done / 2) < 3 * np.sqrt(done + failed) / 2 + failed)


def _cautious_crossing(sizes: Ints, d: int, curve: Tally) -> tuple[crossing.Crossing, Tally]:
    """A search would stop whenever its interval is narrow by luck, so it is kept as wide as the curve implies."""
    found, curve = curve_crossing(sizes, np.array([d]), curve._replace(cells=curve.cells * np.array([1, 1, 0])))
    if found.side != crossing.WITHIN:
        return found, curve
    done = np.maximum(curve.done.sum(axis=1), 1)
    f = curve.total.sum(axis=1) / done
    # The error of a median, were the curve a normal one in log N.
    deviation = math.sqrt(math.pi) * float(np.trapezoid(f * (1 - f), np.log(sizes[curve.cells[:, 1]])))
    factor = math.exp(Z * deviation * math.sqrt(math.pi / 2 / done[found.step : found.step + 2].max()))
    return found._replace(low=min(found.low, found.value / factor), high=max(found.high, found.value * factor)), curve


def search(spec: Spec, store: StoreName, where: Where, criterion: str, goal: Goal, shown: bool = True) -> xr.Dataset:
    sweep = parse_spec(spec, find_sizes=True)
    check_criterion(criterion)
    if isinstance(sweep.source, RealData):
        goal = Goal(goal.precision, goal.budget, goal.max_ratio, len(sweep.source.values))
    labels, dimensions = [entry.label for entry in sweep.entries], list(sweep.cells)
    with session(sweep, store, where, shown=False) as current:
        while True:
            sizes, curves = _measured(current, criterion)
            steps = {
                (label, d): goal.next_step(d, sizes, curves.get((label, d))) for label in labels for d in dimensions
            }
            open_steps = {key: step for key, step in steps.items() if isinstance(step, dict)}
            requests = [
                Request([label], {d: [size]}, trials)
                for (label, d), step in open_steps.items()
                for size, trials in step.items()
            ]
            if not requests or not (computed := current.fill(requests)) or current.given_up:
                break
            if shown:
                note(f"{len(steps) - len(open_steps)} of {len(steps)} crossings settled; {computed:,} more trials done")
    result = complexity(open_cube(store).sel(observer=labels, d=dimensions), criterion, along="N").compute(
        scheduler="threads"
    )
    findings = [
        [step if isinstance(step := steps[label, d], str) else "stopped" for d in dimensions] for label in labels
    ]
    spent = [[int((curves[label, d].done + curves[label, d].failed).sum()) for d in dimensions] for label in labels]
    ends = np.array([[_cautious_crossing(sizes, d, curves[label, d])[0][2:4] for d in dimensions] for label in labels])
    result = result.assign(low=result["low"].copy(data=ends[..., 0]), high=result["high"].copy(data=ends[..., 1]))
    return result.assign(trials=(("observer", "d"), spent), finding=(("observer", "d"), np.array(findings, object)))


def _measured(current: Session, criterion: str) -> tuple[Ints, dict[tuple[str, int], Tally]]:
    if find_manifest(current.writer.store) is None:
        return np.arange(0), {}
    selection = Selection(open_cube(current.writer.store))
    sums: Tally = tally(selection, separation(selection, criterion), GROUPS).compute(scheduler="synchronous")
    return selection.sizes, {
        (selection.observers[at], int(selection.d[d])): curve for (at, d), curve in sums.curves((0, 2))
    }


def capacity(
    spec: Spec,
    store: StoreName,
    precision: float = 0.02,
    *,
    criterion: str = "auc",
    budget: int = 200_000,
    max_ratio: float = 32,
    workers: int | None = None,
    client: Any = None,
    cluster: str | os.PathLike[str] | None = None,
    keys: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Find each observer's complexity index at each d, to within ±`precision` of itself, growing an ordinary cube.

    The result is that of `complexity`, with the `trials` spent and a `finding` in words. A search ends after `budget`
    trials, or when f is still above 1/2 at `max_ratio` times 2(d+1) points. The spec's N, ratio and trials are unused.
    """
    return search(
        spec, store, Where(workers, client, cluster, keys), criterion, Goal(precision, budget, max_ratio), progress
    )
