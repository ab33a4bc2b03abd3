"""The MvDA eigenproblem, solved exactly in the smaller of its two forms.

With each view centred, `D = U Uᵀ` and `S = blockdiag(T_j) − U Uᵀ`. So `D w = λ S w` is
`U Uᵀ w = ρ T w` with `ρ = λ / (1 + λ)`, and its solutions are also `w = T⁻¹ U z`, where `z` is an
eigenvector of `P = Uᵀ T⁻¹ U`. For vectors, `P` is only classes by classes.

T_j : (features, features) view j's total scatter, with the ridge
B_j : (features, classes x width) its centred class sums
U_j : B_j with each class divided by the root of its count over all views
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from commonspace.core.axes import leading_vectors
from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.stored import Key, Matrix, Tensor, Vector
from commonspace.discriminant.statistics import Statistics

_LARGEST_DENSE_PROBLEM = 1500


@dataclass(frozen=True)
class Cutoffs:
    """The limits that keep the solution finite. A model keeps its own, since it solves lazily."""

    least_ridge: Annotated[float, Key("least_ridge")] = 1e-10
    least_scatter: Annotated[float, Key("least_scatter")] = 1e-300  # of a varying feature
    least_ratio: Annotated[float, Key("least_ratio")] = 1e-12  # the least `ρ` that counts
    greatest_ratio: Annotated[float, Key("greatest_ratio")] = 1 - 1e-15


@dataclass(frozen=True)
class Solved:
    """`T⁻¹ B` and `Bᵀ T⁻¹ B` of one view, which hold until its own samples change."""

    H: Annotated[Matrix, Key("solved_sums")]
    P: Annotated[Matrix, Key("class_products")]


@dataclass(frozen=True)
class Solution:
    components: Annotated[list[Matrix], Key("components")]  # (n_components, features) for each view
    # (n_components, width) each view's mean, projected
    offsets: Annotated[list[Matrix], Key("offsets")]
    class_centres: Annotated[Tensor, Key("class_centres")]  # (classes, n_components, width)
    eigenvalues: Annotated[Vector, Key("eigenvalues")]


@dataclass(frozen=True)
class Ridge:
    """What is added to each feature's total scatter: a `share` of that, or of the view's mean."""

    share: float
    is_of_mean: bool


class _View:
    """One view's centred class means, and its total scatter in the units of the ridge."""

    def __init__(self, statistics: Statistics, ridge: Ridge, cutoffs: Cutoffs) -> None:
        self._within, self._ridge = statistics.within, max(ridge.share, cutoffs.least_ridge)
        self._roots = np.repeat(np.sqrt(statistics.counts), statistics.means.shape[2])
        between = statistics.means - statistics.centre[:, None]
        self._between = between.reshape(len(between), -1)
        self._between *= self._roots
        total = self._within.diagonal + np.vecdot(self._between, self._between)
        varying = total > statistics.noise + cutoffs.least_scatter
        units = np.where(varying, total.mean() if ridge.is_of_mean else total, 1)
        self.scale = np.where(varying, units**-0.5, 0)[:, None]
        self._diagonal = np.where(varying, total / units, 1)

    def whitened(self, weights: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Write `F U` to `out`, and return the `F` for which `F T Fᵀ` is the identity."""
        F = scipy.linalg.lapack.dtrtri(self.cholesky(), lower=True)[0] * self.scale.T
        np.matmul(F, self._between, out=out)
        out *= self._roots * weights
        return F

    def cholesky(self) -> np.ndarray:
        T = self._within.matrix()
        T += self._between @ self._between.T
        T *= self.scale
        T *= self.scale.T
        T.flat[:: len(T) + 1] = self._diagonal + self._ridge
        try:
            return scipy.linalg.cholesky(T.T, lower=True, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError as error:
            raise ValueError("A view's scatter is singular to rounding: raise ridge.") from error

    def solved(self) -> Solved:
        B = self._between * self._roots * self.scale
        columns = self._within.values.shape[1] + len(self._roots)
        if self._within.thin and columns < len(B):
            # T is ridge + F Fᵀ and B lies in the span of F, so the Woodbury identity applies.
            F = np.hstack([self._within.values, self._between]) * self.scale
            inner, pick = F.T @ F, np.eye(columns)[:, -len(self._roots) :] * self._roots
            inner.flat[:: columns + 1] += self._ridge
            H = F @ np.linalg.solve(inner, pick)
        else:
            H = scipy.linalg.cho_solve((self.cholesky(), True), B, check_finite=False)
        return Solved(H * self.scale, B.T @ H)


def _by_classes(
    solved: Sequence[Solved], weights: np.ndarray, count: int, cutoffs: Cutoffs
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """`ρ`, each `W_j` with `Wᵀ T W = 1`, and `Uᵀ W`; from `P`."""
    rho, z = leading_vectors(weights[:, None] * sum(view.P for view in solved) * weights, count)
    roots = np.sqrt(np.maximum(rho, cutoffs.least_ratio))
    return rho, [view.H @ (weights[:, None] * z / roots) for view in solved], z * roots


def _by_features(
    views: Sequence[_View], weights: np.ndarray, count: int
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """The same from `E Eᵀ`, where `E` is `U` whitened by each view's Cholesky factor."""
    cuts = np.cumsum([len(view.scale) for view in views])
    E = np.empty((cuts[-1], len(weights)))
    blocks = zip(views, np.split(E, cuts[:-1]), strict=True)
    whitenings = [view.whitened(weights, block) for view, block in blocks]
    if len(E) > _LARGEST_DENSE_PROBLEM and 20 * count < len(E) and E.any():
        operator = scipy.sparse.linalg.LinearOperator((len(E), len(E)), lambda v: E @ (v @ E))
        start = np.random.default_rng(0).normal(size=len(E))
        rho, V = (part[..., ::-1] for part in scipy.sparse.linalg.eigsh(operator, count, v0=start))
    else:
        rho, V = leading_vectors(E @ E.T, count)
    parts = zip(whitenings, np.split(V, cuts[:-1]), strict=True)
    return rho, [F.T @ block for F, block in parts], (V.T @ E).T


def solve(
    statistics: Sequence[Statistics],
    cache: list[Solved | None],
    ridges: Sequence[Ridge],
    wanted: int | None,
    cutoffs: Cutoffs,
) -> Solution:
    """The projections, scaled so that `Wᵀ S W = 1`. Gaps in `cache` may get filled."""
    (_, classes, width), features = statistics[0].means.shape, sum(len(s.means) for s in statistics)
    weights = np.repeat(np.sum([view.counts for view in statistics], axis=0) ** -0.5, width)
    count = wanted or classes - 1
    if classes * width <= features:
        cache[:] = [
            old or _View(view, ridge, cutoffs).solved()
            for view, ridge, old in zip(statistics, ridges, cache, strict=True)
        ]
        rho, Ws, sums = _by_classes(list(filter(None, cache)), weights, count, cutoffs)
    else:
        views = [_View(*pair, cutoffs) for pair in zip(statistics, ridges, strict=True)]
        rho, Ws, sums = _by_features(views, weights, count)
    rank = np.count_nonzero(rho > cutoffs.least_ratio)
    if rank < (wanted or 1):
        raise InfeasibleSettingError(
            f"n_components={wanted or 1} is too large: the means of these {classes} classes differ "
            f"in only {rank} direction(s), over {features} feature(s)."
        )
    rho, sums = np.minimum(rho[:rank], cutoffs.greatest_ratio), sums[:, :rank]
    factor = np.sign(sums[np.abs(sums).argmax(axis=0), range(rank)]) / np.sqrt(1 - rho)
    components = [np.ascontiguousarray((W[:, :rank] * factor).T) for W in Ws]
    centres = (weights[:, None] * sums * factor).reshape(classes, width, rank).transpose(0, 2, 1)
    offsets = [
        Q @ (view.origin + view.centre) for Q, view in zip(components, statistics, strict=True)
    ]
    return Solution(components, offsets, np.ascontiguousarray(centres), rho / (1 - rho))
