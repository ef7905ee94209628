"""Rounding winning weights to as few digits as still win."""

import numpy as np

from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.hull.leads import measure_leads


def shortened(points: Floats, hull: Ints, rows: Ints, weights: Array) -> Array:
    """For `rows`, which are among the `hull`. A rounding is kept only if it wins by more than floats can err."""
    result, field, own = weights.copy(), points[hull], np.searchsorted(hull, rows)
    with np.errstate(all="ignore"):
        influence = np.abs(weights.astype(float)) * np.ptp(field, axis=0)
        leading = np.take_along_axis(weights.astype(float), influence.argmax(axis=1)[:, None], 1)
        scaled, influence = weights.astype(float) / np.abs(leading), influence / influence.max(axis=1, keepdims=True)
        pending = np.arange(len(rows))
        for digits in range(1, 16):
            rounded = _significant(scaled[pending], digits)
            sparse = np.where(influence[pending] < 0.5 * 10.0**-digits, 0.0, rounded)
            won = np.zeros(len(pending), bool)
            for candidate, worth_trying in ((sparse, (sparse != rounded).any(axis=1)), (rounded, True)):
                tried = np.flatnonzero(~won & worth_trying)
                _, leads, errors = measure_leads(
                    field[own[pending[tried]]], candidate[tried], field, own[pending[tried]]
                )
                won[tried] = leads > errors
                result[pending[tried[leads > errors]]] = candidate[tried[leads > errors]]
            if not len(pending := pending[~won]):
                break
    return result


def _significant(values: Floats, digits: int) -> Floats:
    """Dividing or multiplying by an exact power of ten gives the float that prints as the short decimal."""
    shift = digits - 1 - np.floor(np.log10(np.abs(np.where(values == 0, 1, values))))
    power = 10.0 ** np.abs(shift)
    return np.asarray(np.where(shift >= 0, np.round(values * power) / power, np.round(values / power) * power) + 0.0)
