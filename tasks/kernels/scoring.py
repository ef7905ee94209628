"""From scores to errors and AUC, and the standardising that comes before training."""

import numpy as np

from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.kernels.jit import kernel, step


def grade(scores: Floats, y: Floats, threshold: float) -> tuple[Array, Ints, Array]:
    """Per sample: whether it is separated, its errors at the threshold, and its AUC."""
    separated, errors = np.empty(len(y), np.int8), np.empty(len(y), np.int32)
    auc = np.empty(len(y), np.float32)
    ranked = np.where(y[:, None, :] * np.array([[1.0], [-1.0]]) > 0, scores[:, None, :], np.inf)
    ranked.sort(axis=2)
    grading(scores, y, threshold, ranked, separated, errors, auc)
    return separated, errors, auc


def standardized(X: Floats) -> Floats:
    """Each sample's columns with mean 0 and deviation 1 (by n − 1). A constant column stays as it is."""
    result = np.empty_like(X)
    standardizing(X, np.empty((3, X.shape[2])), result)
    return result


@kernel
def grading(
    scores: Floats, y: Floats, threshold: float, ranked: Floats, separated: Array, errors: Ints, auc: Array
) -> None:
    for sample in range(len(y)):
        positives, wrong, finite = 0, 0, True
        for i in range(y.shape[1]):
            positives += y[sample, i] > 0
            wrong += not 0.0 < y[sample, i] * (scores[sample, i] - threshold) < np.inf
            finite &= abs(scores[sample, i]) < np.inf
        negatives = y.shape[1] - positives
        if positives == 0 or negatives == 0:
            separated[sample], errors[sample], auc[sample] = 1, 0, np.nan
            continue
        pairs = positives * negatives
        half_wins = _half_wins(ranked[sample, 0, :positives], ranked[sample, 1, :negatives]) if finite else pairs
        separated[sample], errors[sample] = half_wins == 2 * pairs, wrong
        auc[sample] = 1.0 if half_wins == 2 * pairs else min(half_wins / (2 * pairs), 1 - 2.0**-24)


@step
def _half_wins(positives: Floats, negatives: Floats) -> int:
    """Over all pairs of two sorted lists: 2 where the positive is higher, 1 for a tie."""
    below = not_above = half_wins = 0
    for score in positives:
        while below < len(negatives) and negatives[below] < score:
            below += 1
        not_above = max(not_above, below)
        while not_above < len(negatives) and negatives[not_above] == score:
            not_above += 1
        half_wins += below + not_above
    return half_wins


@kernel
def standardizing(X: Floats, room: Floats, result: Floats) -> None:
    mean, peak, scale = room[0], room[1], room[2]
    samples, points, d = X.shape
    for sample in range(samples):
        x = X[sample]
        for j in range(d):
            mean[j] = peak[j] = scale[j] = 0.0
        for i in range(points):
            for j in range(d):
                mean[j] += x[i, j] - x[0, j]
                peak[j] = max(peak[j], abs(x[i, j] - x[0, j]))
        for j in range(d):
            mean[j] = x[0, j] + mean[j] / points if peak[j] > 0 else 0.0
            peak[j] = 1.0 / peak[j] if peak[j] > 0 else 0.0  # squares of wild scales would overflow
        for i in range(points):
            for j in range(d):
                scale[j] += ((x[i, j] - mean[j]) * peak[j]) ** 2
        for j in range(d):
            scale[j] = peak[j] / np.sqrt(scale[j] / (points - 1)) if peak[j] > 0 else 1.0
        for i in range(points):
            for j in range(d):
                result[sample, i, j] = (x[i, j] - mean[j]) * scale[j]
