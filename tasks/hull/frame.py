"""Coordinates in which a point set is round, so that searches are short and single precision suffices."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import ROUNDOFF, UNDERFLOW, Floats, Ints, aligned, padded

_FLAT = 1e-12  # a direction this thin, beside the widest, is mostly rounding
_ROWS_AT_ONCE, _SAMPLE = 2**14, 1024


class Frame(NamedTuple):
    """The map x → (x − centre) @ matrix. Weights w in the frame are matrix @ w in the original units."""

    centre: Floats
    matrix: Floats

    def apply(self, points: Floats) -> tuple[Floats, Floats]:
        """The coordinates, and for each row a radius that covers every rounding from the decimals to the weights."""
        d, rank = self.matrix.shape
        coordinates, radii = np.empty((len(points), rank)), np.empty(len(points))
        with np.errstate(all="ignore"):
            # A radius is a sum over the frame's axes, which is at least their Euclidean length and cannot underflow.
            reach = 2 * (2 * d + 2 * rank + 16) * ROUNDOFF * (np.abs(self.matrix) + UNDERFLOW).sum(axis=1)
            for start in range(0, len(points), _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                coordinates[rows] = (points[rows] - self.centre) @ self.matrix
                radii[rows] = np.abs(points[rows]) @ reach + (np.abs(self.centre) + UNDERFLOW) @ reach + UNDERFLOW
        if not (radii.max() < 1e6 and np.abs(coordinates).max() < 1e20):  # overflow: leave it all to exact arithmetic
            return np.zeros_like(coordinates), np.full_like(radii, 1e6)
        return coordinates, radii

    def unit_directions(self, directions: Floats) -> Floats:
        """The directions in the frame, at about unit length, and padded to whole vectors."""
        mapped, units = directions @ self.matrix, aligned(len(directions), padded(self.matrix.shape[1]))
        mapped /= np.abs(mapped).max(axis=1, keepdims=True)
        units[:, : mapped.shape[1]] = mapped / np.linalg.norm(mapped, axis=1, keepdims=True)
        return units


def choose_frame(points: Floats, *, keep_axes: bool = False, keep_thin: bool = False) -> Frame:
    """Whiten the points, or with `keep_axes` only scale each column. Directions without extent are left out."""
    with np.errstate(all="ignore"):
        centre = points[0] + (points - points[0]).mean(axis=0)
        scaled = np.subtract(points, centre, order="F")
        spread = np.maximum(scaled.max(axis=0), -scaled.min(axis=0))
        scale = np.where((spread > 1e-290) & (spread < np.inf), 1 / spread, 0.0)
        scaled *= scale
    if not np.isfinite(scaled).all() or not scale.any():
        return Frame(np.zeros_like(centre), np.eye(len(scale), len(scale) if keep_axes or keep_thin else 1))
    if keep_axes:
        return Frame(centre, np.diag(np.divide(scale, scaled.std(axis=0), out=np.ones_like(scale), where=scale > 0)))
    _, extents, directions = np.linalg.svd(np.linalg.qr(scaled, mode="r"), full_matrices=False)
    # Rounding is relative to the values, not to their spread, so an offset column makes wider directions flat.
    noise = _FLAT * extents[0] * min(max(1.0, 1e-3 * np.abs(centre * scale).max()), 1e6)
    kept = slice(None) if keep_thin else extents > noise
    lengths = np.maximum(extents[kept], 1e-15 * extents[0]) / np.sqrt(len(points))
    matrix = scale[:, None] * directions[kept].T / lengths
    # Turning back towards the columns keeps bounding boxes tight, since data tend to have their corners there.
    left, _, right = np.linalg.svd(directions[kept][:, _leading_columns(directions[kept])])
    return Frame(centre, matrix @ left @ right)


def is_lopsided(points: Floats) -> bool:
    """Whether the columns are skewed and none nearly follows from the others, as with counts, prices and citations.

    Such points crowd against the walls of a corner, and whitening would tilt those walls across every bounding box.
    """
    if not points.shape[1] < _SAMPLE <= len(points):
        return False
    with np.errstate(all="ignore"):
        sample = points[:: len(points) // _SAMPLE]
        standard = (sample - sample.mean(axis=0)) / sample.std(axis=0)
        skews = np.abs((standard * standard * standard).mean(axis=0))
    return bool(np.isfinite(skews).all() and np.median(skews) > 1 and np.linalg.cond(standard) < 50)


def _leading_columns(directions: Floats) -> Ints:
    return np.sort(np.argsort(-(directions**2).sum(axis=0))[: len(directions)])
