"""The ellipsoids of all views, and the one radius that they share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from commonspace.core.reduction import Reduction
from commonspace.core.views import Views
from commonspace.oneclass.decisions import decide, rule_of
from commonspace.oneclass.ellipsoid import Ellipsoid, quantile
from commonspace.oneclass.pooling import Pool
from commonspace.oneclass.problem import Problem


@dataclass(frozen=True)
class Ellipsoids:
    """Each view's ellipsoid around its learned subspace."""

    by_view: list[Ellipsoid]
    left_out: np.ndarray  # (rows, views) the training rows' squared distances; NaN if lacking
    views: Views

    @classmethod
    def around(cls, problem: Problem, projections: Sequence[np.ndarray]) -> Self:
        ellipsoids, left_out = [], np.empty(problem.pairs.shape, order="F")
        for m, view in enumerate(problem.training_views):
            ellipsoid, distances = view.ellipsoid(projections[m])
            ellipsoids.append(ellipsoid)
            left_out[:, m] = np.append(distances, np.nan)[problem.pairs[:, m]]
            if problem.scalings[m].is_reduced:
                rows = np.flatnonzero(problem.pairs[:, m] >= 0)
                left_out[rows[Reduction.favoured_rows(len(rows))], m] = np.nan
        return cls(ellipsoids, left_out[~np.isnan(left_out).all(axis=1)], problem.views)

    def squared_radius(self, decision: Hashable, nu: float) -> float:
        """The one with which the rule rejects the share `nu` of unseen target rows."""
        distances = self.left_out
        if isinstance(view := rule_of(decision, self.views), int):
            distances = distances[~np.isnan(distances[:, view])]
        return quantile(-decide(-distances, decision, self.views), 1 - nu)

    def pool(self, decision: Hashable, nu: float) -> Pool | None:
        """What the pooled rule needs, if it applies. It shares the radius of the rule "and"."""
        squared_radius = self.squared_radius(decision, nu)
        if decision != "pooled" or len(self.views) == 1 or not squared_radius:
            return None
        return Pool.fit(self.left_out, nu, squared_radius)
