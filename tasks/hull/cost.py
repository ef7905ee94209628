"""Rough costs of exact one-against-all trials, for plans and for sizing calls."""

MOST_VALUES = 25_000_000  # coordinates that one worker takes on at once; more are first reduced block by block


def row_seconds(rows: int, d: int) -> float:
    return float(2e-6 + 3e-9 * d * rows**0.55)


def vertices_at_most(M: int, d: int) -> int:
    """Somewhat above the vertex count of points in a cube."""
    return int(M * min(1.0, 1.6 * (2.0 ** min(d, 100) / M) ** (0.28 if d > 7 else 0.5)))


def trial_seconds(M: int, d: int) -> float:
    solved = min(M, 8 * vertices_at_most(M, d)) if d <= 5 else M
    return 1.5e-8 * M * d + solved * row_seconds(solved, d)


def trial_bytes(M: int, d: int) -> int:
    held = min(M, 8 * vertices_at_most(M, d)) if d <= 5 else M
    held = min(held, max(MOST_VALUES // d, vertices_at_most(M, d)))
    return held * (32 * d + 160)
