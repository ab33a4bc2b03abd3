"""A shortcut for many features: carry `Y` from step to step instead of projecting it anew.

If only the support has a say in the gradient, the step `Q_m −= 2η Z_m X_m diag(metric)` moves the
projected points by `−2η Z_m K_m`, which takes only the support's rows of

    K_m = X_m diag(metric) X_mᵀ

Orthonormalising then treats the rows of `Y` as it treats those of `Q`. Rounding errors build up on
the way, so they are estimated, and the points are projected anew before those matter.
"""

import numpy as np

from commonspace.solvers.compilation import inlined
from commonspace.solvers.simd.lanes import aligned_zeros
from commonspace.solvers.simd.linalg import add_product
from commonspace.solvers.subspace.layout import Points, State

_FEWEST_FEATURES = 48
_MOST_ROUNDINGS = 1e4


def carried_if_cheaper(points: Points) -> Points:
    """`points`, prepared for carrying if that pays. The regularizer must not use all `ROWS`.

    It pays with about as many features as points. The origin of `Y` stays at zero, so they must be
    centred, as orthogonal features are.
    """
    n, width = points.shapes.mean(axis=0)
    if not (points.are_few and points.are_orthogonal and width >= max(_FEWEST_FEATURES, n / 3)):
        return points
    K = aligned_zeros(len(points.X), points.starts[-1])
    for rows, own, columns in map(points.view, range(len(points.shapes))):
        K[: len(rows), own] = rows * points.metric[columns] @ rows.T
    return points._replace(is_carried=True, K=K, mean=np.zeros_like(points.mean))


@inlined
def carry_step(points: Points, state: State, eta: float) -> None:
    """`Y_m −= 2η Z_m K_m`, which overwrites `Z`."""
    for m in range(len(points.shapes)):
        first, end = points.starts[m], points.starts[m + 1]
        Z, support = state.Z[:, first:], state.support[first:][: state.support_sizes[m]]
        for c in range(len(Z)):
            for i in support:
                Z[c, i] *= -2.0 * eta
        add_product(state.Y[:, first:end], Z, points.K[:, first:], support)


@inlined
def is_still_accurate(state: State) -> bool:
    """Whether the carried `Y` can stand in for the projected one."""
    for m in range(len(state.error)):
        for c in range(len(state.Q)):
            if not state.error[m, c] < _MOST_ROUNDINGS:  # The estimate may be NaN.
                return False
    return True
