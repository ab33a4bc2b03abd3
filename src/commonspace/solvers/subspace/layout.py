"""The arrays of the MS-SVDD training loop, with all views side by side and padded.

X : (points, ΣD) each view's distinct rows, in that view's block of columns
Q : (d, ΣD) the projections, side by side
Y : (d, Σn) the projected points, view after view, relative to `origin`
Z : (d, Σn) half the gradient of L with respect to Y
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from commonspace.solvers.compilation import compiled
from commonspace.solvers.simd.lanes import (
    aligned_zeros,
    padded,
)
from commonspace.solvers.simd.linalg import add_product, dot, fill_row
from commonspace.solvers.sphere.explicit import FEW_POINTS

_WORTH_CARRYING = 48  # features


class Points(NamedTuple):
    """The training points of all views, laid out for the compiled loop."""

    X: np.ndarray
    XT: np.ndarray  # X transposed, without the padding between views; empty for many points
    K: np.ndarray  # (points, Σn) each view's X diag(metric) Xᵀ; empty unless `carrying`
    metric: np.ndarray  # (ΣD,) multiplies the gradient's columns
    moments: np.ndarray  # (ΣD,) the diagonal of each XᵀX if that is all of it; otherwise empty
    mean: np.ndarray  # (1, D_0) the first view's mean, whose projection is the origin of Y
    counts: np.ndarray  # (Σn,) how many rows each point stands for; 0 in the padding
    pairs: np.ndarray  # (views, distinct rows) each row's point in each view, or -1
    pair_counts: np.ndarray
    columns: np.ndarray  # (views + 1,) where each view starts in Q
    starts: np.ndarray  # (views + 1,) where each view starts in Y
    shapes: np.ndarray  # (views, 2) each view's points and features, without padding
    every: np.ndarray  # 0, 1, 2, ...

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
    ) -> "Points":
        """Lay out each view's distinct `features`. `pairs` indexes them, row by view.

        `orthogonal` promises that the features of a view are, as those of a kernel map are.
        """
        shapes = np.array([view.shape for view in features])
        starts, columns = (np.cumsum([0, *map(padded, sizes)]) for sizes in shapes.T)
        X = aligned_zeros(padded(shapes[:, 0].max()), columns[-1])
        XT = aligned_zeros(shapes[:, 1].sum(), len(X) if starts[-1] <= FEW_POINTS else 0)
        metric, weights = np.zeros(columns[-1]), np.zeros(starts[-1])
        moments = np.zeros(columns[-1] * orthogonal)
        for m, (n, width) in enumerate(shapes):
            block = slice(columns[m], columns[m] + width)
            X[:n, block], metric[block] = features[m], metrics[m]
            if XT.size:
                XT[shapes[:m, 1].sum() :][:width, :n] = features[m].T
            weights[starts[m] : starts[m] + n] = counts[m]
            if orthogonal:
                moments[block] = np.einsum("i,ij,ij->j", counts[m], features[m], features[m])
        mean = np.zeros((1, columns[1]))
        mean[0, : shapes[0, 1]] = counts[0] @ features[0] / counts[0].sum()
        index = np.ascontiguousarray(np.where(pairs < 0, -1, pairs + starts[:-1]).T)
        every = np.arange(shapes.max(), dtype=np.uint64)
        repeats = pair_counts.astype(float)
        arrays = X, XT, np.zeros((0, 0)), metric, moments, mean, weights, index, repeats
        return cls(*arrays, columns, starts, shapes, every)

    def carrying(self) -> "Points":
        """With `K`, if it pays to carry `Y` from step to step instead of projecting anew.

        That takes about as many features as points, and centred ones, since the origin stays put.
        """
        n, width = self.shapes.mean(axis=0)
        if not (self.XT.size and len(self.moments) and width >= max(_WORTH_CARRYING, n / 3)):
            return self
        K = aligned_zeros(len(self.X), self.starts[-1])
        for rows, own, columns in map(self.view, range(len(self.shapes))):
            K[: len(rows), own] = rows * self.metric[columns] @ rows.T
        return self._replace(K=K, mean=np.zeros_like(self.mean))

    def view(self, m: int) -> tuple[np.ndarray, slice, slice]:
        """View `m`'s points as rows, and their places in `Y` and in `Q`."""
        n, width = self.shapes[m]
        columns = slice(self.columns[m], self.columns[m] + width)
        return self.X[:n, columns], slice(self.starts[m], self.starts[m] + n), columns


class State(NamedTuple):
    """What one fit changes as it goes."""

    Q: np.ndarray
    G: np.ndarray  # half the gradient of L with respect to Q
    earlier: np.ndarray  # Q two steps ago
    Y: np.ndarray
    Z: np.ndarray
    origin: np.ndarray
    sums: np.ndarray  # (views + 1, d) scratch
    weights: np.ndarray  # (Σn,) the weights that the regularizer gives the points
    support: np.ndarray  # (Σn,) from each view's start, its points that have weight
    supported: np.ndarray  # (views,) how many those are
    error: np.ndarray  # (views, d) by how many roundings each row of a carried Y may be off

    @classmethod
    def allocate(cls, points: Points, start: Sequence[np.ndarray]) -> "State":
        Q, G, earlier = aligned_zeros(3, len(start[0]), len(points.metric))
        for first, directions in zip(points.columns, start, strict=False):
            Q[:, first : first + directions.shape[1]] = directions
        return cls(Q, G, earlier, *_for_points(points, len(Q)))

    def on(self, points: Points) -> "State":
        """The state of the same fit on other points of the same views. The two share `Q`."""
        return State(self.Q, self.G, self.earlier, *_for_points(points, len(self.Q)))


def _for_points(points: Points, d: int) -> tuple[np.ndarray, ...]:
    n, views = len(points.counts), len(points.shapes)
    scratch = np.zeros(d), np.zeros((views + 1, d)), np.zeros(n)
    support = np.zeros(n, np.uint64), np.zeros(views, int)
    return *aligned_zeros(2, d, n), *scratch, *support, np.zeros((views, d))


@compiled
def project(points: Points, state: State) -> None:
    """`Y_m = Q_m X_mᵀ`, less an origin that keeps far-away data from losing its digits."""
    Q, Y, columns, starts = state.Q, state.Y, points.columns, points.starts
    for c in range(len(Q)):
        state.origin[c] = dot(points.mean, 0, Q, c)
        fill_row(Y, c, -state.origin[c])
    first = 0
    for m in range(len(points.shapes)):
        add_product(
            Y[:, starts[m] : starts[m + 1]],
            Q[:, columns[m] :],
            points.XT[first:],
            points.every[: points.shapes[m, 1]],
        )
        first += points.shapes[m, 1]


def project_any(points: Points, state: State) -> None:
    """`project`, also for many points. Those have no `XT`, which would double their memory."""
    if points.XT.size:
        project(points, state)
        return
    state.origin[:] = state.Q[:, : points.columns[1]] @ points.mean[0]
    for m in range(len(points.shapes)):
        rows, own, columns = points.view(m)
        np.matmul(state.Q[:, columns], rows.T, out=state.Y[:, own])
        state.Y[:, own] -= state.origin[:, None]
