"""What a fit records so that a search can tell whether a smaller `C` would give the same fit."""

import numpy as np

from commonspace.solvers.compilation import compiled


@compiled
def largest_row_weight(alpha: np.ndarray, counts: np.ndarray, so_far: float) -> float:
    """The largest of `so_far` and `alpha / counts`. Equal rows share their point's weight."""
    for i in range(len(alpha)):
        if alpha[i] > so_far * counts[i]:
            so_far = alpha[i] / counts[i]
    return so_far


@compiled
def only_support_touches(alpha: np.ndarray, bounds: np.ndarray, distances: np.ndarray) -> bool:
    """Whether no weight is at its bound, and every point without weight is clearly inside."""
    level, touching = np.inf, False
    for i in range(len(alpha)):
        if alpha[i] > 0.0:
            if alpha[i] == bounds[i]:
                return False
            level = distances[i] * (1 - 1e-7)
    for i in range(len(alpha)):
        touching |= (alpha[i] == 0.0) & (bounds[i] > 0.0) & (distances[i] >= level)
    return not touching
