"""Restoring the orthonormal rows of the projections after a gradient step."""

import numpy as np

from commonspace.solvers.compilation import compiled, inlined
from commonspace.solvers.simd.linalg import add_dots, add_own_rows
from commonspace.solvers.simd.rows import dot, fill_row, scale_row
from commonspace.solvers.subspace.layout import Points, State


@inlined
def orthonormalise_views(points: Points, state: State) -> None:
    """Make the rows of each `Q_m` orthonormal. A carried `Y_m` changes with them."""
    columns, starts = points.columns, points.starts
    for m in range(len(points.shapes)):
        n_carried = starts[m + 1] - starts[m] if points.is_carried else 0
        Q, Y = state.Q[:, columns[m] : columns[m + 1]], state.Y[:, starts[m] :][:, :n_carried]
        orthonormalise(Q, Y, state.error[m], state.sums, points.indices)


@compiled
def orthonormalise(
    Q: np.ndarray, Y: np.ndarray, error: np.ndarray, overlap: np.ndarray, indices: np.ndarray
) -> None:
    """Gram-Schmidt on the rows of `Q`: the QR factor whose `R` has a positive diagonal.

    A row that the earlier ones span is replaced by the first coordinate axis that they do not.
    The rows of `Y`, a linear image of `Q`, follow those of `Q`. `error` estimates how many
    roundings each of them is off by. `overlap` is scratch, and `indices` is 0, 1, 2, ...
    """
    for i in range(len(Q)):
        axis = 0
        original = before = dot(Q[i], Q[i])
        squared_error = error[i] ** 2 + 1.0 + original
        while True:
            for k in range(i):
                overlap[0, k] = 0.0
            add_dots(overlap, Q[i : i + 1], Q[:i])
            for k in range(i):
                overlap[0, k] = -overlap[0, k]
                squared_error += (overlap[0, k] * error[k]) ** 2
            add_own_rows(Q, i, overlap, indices[:i])
            add_own_rows(Y, i, overlap, indices[:i])
            after = dot(Q[i], Q[i])
            if after <= 1e-30 * original and axis < Q.shape[1]:
                fill_row(Q[i], 0.0)
                Q[i, axis] = original = before = 1.0
                axis, squared_error = axis + 1, np.inf
            elif after < 0.1 * before:  # Cancellation cost digits, so project once more.
                before = after
            else:
                break
        scale = 1.0 / np.sqrt(after)
        scale_row(Q[i], scale)
        scale_row(Y[i], scale)
        error[i] = np.sqrt(squared_error) * scale
