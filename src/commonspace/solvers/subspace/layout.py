"""The arrays of the MS-SVDD training loop, with all views side by side and padded.

X : (points, ΣD) each view's distinct rows, in that view's block of columns
Q : (d, ΣD) the projections, side by side
Y : (d, Σn) the projected points, view after view, relative to `origin`
Z : (d, Σn) half the gradient of the objective L with respect to Y
G : (d, ΣD) half its gradient with respect to Q
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from commonspace.solvers.compilation import compiled
from commonspace.solvers.simd.lanes import aligned_zeros, padded
from commonspace.solvers.simd.linalg import add_product
from commonspace.solvers.simd.rows import dot, fill_row
from commonspace.solvers.sphere.active_set import Workspace
from commonspace.solvers.sphere.explicit import FEW_POINTS


class Points(NamedTuple):
    """The training points of all views, laid out for the compiled loop.

    Each of the three modes has an array of its own. While the mode is off that array is empty and
    not None, so that one compiled loop serves all modes.
    """

    X: np.ndarray
    metric: np.ndarray  # (ΣD,) multiplies the gradient's columns
    mean: np.ndarray  # (D_0,) the first view's mean, whose projection is the origin of Y
    counts: np.ndarray  # (Σn,) how many rows each point stands for; 0 in the padding
    pairs: np.ndarray  # (views, distinct rows) each row's point in each view, or -1
    pair_counts: np.ndarray  # (distinct rows,) how often each row occurs
    columns: np.ndarray  # (views + 1,) where each view starts in Q
    starts: np.ndarray  # (views + 1,) where each view starts in Y
    shapes: np.ndarray  # (views, 2) each view's points and features, without padding
    indices: np.ndarray  # 0, 1, 2, ..., for products over all points or all features

    are_few: bool  # whether there are at most `FEW_POINTS`, so that the whole loop is compiled
    XT: np.ndarray  # X transposed, without the padding between views

    are_orthogonal: bool  # whether each view's XᵀX is diagonal
    moments: np.ndarray  # (ΣD,) those diagonals

    is_carried: bool  # whether Y takes each step itself, as `carrying` explains
    K: np.ndarray  # (points, Σn) each view's X diag(metric) Xᵀ

    @classmethod
    def pack(
        cls,
        features: Sequence[np.ndarray],
        counts: Sequence[np.ndarray],
        metrics: Sequence[np.ndarray | float],
        pairs: np.ndarray,
        pair_counts: np.ndarray,
        *,
        orthogonal: bool,
    ) -> Points:
        """Lay out each view's distinct `features`. `pairs` indexes them, row by view.

        `orthogonal` promises that the features of a view are, as those of a kernel map are.
        """
        shapes = np.array([view.shape for view in features])
        starts, columns = (np.cumsum([0, *map(padded, sizes)]) for sizes in shapes.T)
        X = aligned_zeros(padded(shapes[:, 0].max()), columns[-1])
        are_few = bool(starts[-1] <= FEW_POINTS)
        XT = aligned_zeros(shapes[:, 1].sum(), len(X) if are_few else 0)
        metric, padded_counts = np.zeros(columns[-1]), np.zeros(starts[-1])
        moments = np.zeros(columns[-1] if orthogonal else 0)
        for m, (n, width) in enumerate(shapes):
            block = slice(columns[m], columns[m] + width)
            X[:n, block], metric[block] = features[m], metrics[m]
            padded_counts[starts[m] : starts[m] + n] = counts[m]
            if are_few:
                XT[shapes[:m, 1].sum() :][:width, :n] = features[m].T
            if orthogonal:
                moments[block] = np.einsum("i,ij,ij->j", counts[m], features[m], features[m])
        mean = np.zeros(columns[1])
        mean[: shapes[0, 1]] = counts[0] @ features[0] / counts[0].sum()
        return cls(
            X=X,
            metric=metric,
            mean=mean,
            counts=padded_counts,
            pairs=np.ascontiguousarray(np.where(pairs < 0, -1, pairs + starts[:-1]).T),
            pair_counts=pair_counts.astype(float),
            columns=columns,
            starts=starts,
            shapes=shapes,
            indices=np.arange(shapes.max(), dtype=np.uint64),
            are_few=are_few,
            XT=XT,
            are_orthogonal=bool(orthogonal),
            moments=moments,
            is_carried=False,
            K=np.zeros((0, 0)),
        )

    def view(self, m: int) -> tuple[np.ndarray, slice, slice]:
        """View `m`'s points as rows, and their places in `Y` and in `Q`."""
        n, width = self.shapes[m]
        columns = slice(self.columns[m], self.columns[m] + width)
        return self.X[:n, columns], slice(self.starts[m], self.starts[m] + n), columns


class State(NamedTuple):
    """What one fit changes as it goes."""

    Q: np.ndarray
    G: np.ndarray
    earlier_Q: np.ndarray  # Q two steps ago
    Y: np.ndarray
    Z: np.ndarray
    origin: np.ndarray  # (d,)
    sums: np.ndarray  # (views + 1, d) scratch
    weights: np.ndarray  # (Σn,) the weights that the regularizer gives the points
    support: np.ndarray  # (Σn,) from each view's start, its points that have weight
    support_sizes: np.ndarray  # (views,) how many those are
    error: np.ndarray  # (views, d) by how many roundings each row of a carried Y may be off

    @classmethod
    def allocate(cls, points: Points, start: Sequence[np.ndarray]) -> State:
        Q, G, earlier_Q = aligned_zeros(3, len(start[0]), len(points.metric))
        for first, directions in zip(points.columns, start, strict=False):
            Q[:, first : first + directions.shape[1]] = directions
        return cls._around(Q, G, earlier_Q, points)

    def on(self, points: Points) -> State:
        """The state of the same fit on other points of the same views. The two share `Q`."""
        return self._around(self.Q, self.G, self.earlier_Q, points)

    @classmethod
    def _around(cls, Q: np.ndarray, G: np.ndarray, earlier_Q: np.ndarray, points: Points) -> State:
        d, n, n_views = len(Q), len(points.counts), len(points.shapes)
        Y, Z = aligned_zeros(2, d, n)
        return cls(
            Q,
            G,
            earlier_Q,
            Y,
            Z,
            origin=np.zeros(d),
            sums=np.zeros((n_views + 1, d)),
            weights=np.zeros(n),
            support=np.zeros(n, np.uint64),
            support_sizes=np.zeros(n_views, int),
            error=np.zeros((n_views, d)),
        )


class Stage(NamedTuple):
    """The points that a step works on, with their SVDD weights `alpha` and the bounds on those."""

    points: Points
    state: State
    work: Workspace
    alpha: np.ndarray
    bounds: np.ndarray


def project(points: Points, state: State) -> None:
    """`Y_m = Q_m X_mᵀ`, less an origin that keeps far-away data from losing its digits."""
    if points.are_few:
        project_few(points, state)
        return
    # Many points have no `XT`, which would double their memory.
    state.origin[:] = state.Q[:, : points.columns[1]] @ points.mean
    for m in range(len(points.shapes)):
        rows, own, columns = points.view(m)
        np.matmul(state.Q[:, columns], rows.T, out=state.Y[:, own])
        state.Y[:, own] -= state.origin[:, None]
    state.error[:] = 0.0


@compiled
def project_few(points: Points, state: State) -> None:
    """`project` for compiled callers, whose points are few."""
    Q, Y, columns, starts = state.Q, state.Y, points.columns, points.starts
    for c in range(len(Q)):
        state.origin[c] = dot(points.mean, Q[c])
        fill_row(Y[c], -state.origin[c])
    first = 0
    for m in range(len(points.shapes)):
        add_product(
            Y[:, starts[m] : starts[m + 1]],
            Q[:, columns[m] :],
            points.XT[first:],
            points.indices[: points.shapes[m, 1]],
        )
        first += points.shapes[m, 1]
        for c in range(len(Q)):
            state.error[m, c] = 0.0
