"""The default decision rule, which pools the evidence of all views into one distance.

A row of another class is usually a little strange in every view, and a fault is often very strange
in one. So the pooled distance is the larger of two terms, each in units of its usual size:

    the mean over the views of softplus(2 z), with z the z-score of the view's log distance
    the largest z-score of any view's distance, which must be unusual by a wider margin

The softplus keeps a very typical view from excusing a strange one.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Matrix, Vector
from commonspace.oneclass.ellipsoid import quantile

_USUAL = 0.9  # the quantile of target rows that is a term's unit
_MARGIN = 2.0  # by which one view alone must be beyond the usual
_WINSOR = 0.97  # A few far training rows are capped at this quantile, so that they set no scale.


@dataclass(frozen=True)
class Pool:
    """Row 0 of `means` and `deviations` is for the log distances, and row 1 for the distances."""

    means: Annotated[Matrix, Key("means")]  # (2, views)
    deviations: Annotated[Matrix, Key("deviations")]
    typical: Annotated[Vector, Key("typical")]  # each view's mean softplus, for rows that lack it
    units: Annotated[Vector, Key("units")]  # of the two terms
    floor: Annotated[float, Key("floor")] = 1e-3  # of a distance in a log, and of a deviation
    sharpness: Annotated[float, Key("sharpness")] = 2.0

    @classmethod
    def fit(cls, left_out: np.ndarray, nu: float, squared_radius: float) -> Self:
        """Fit on squared distances (rows, views), so that the share `nu` is beyond the radius."""
        means, deviations = np.empty((2, 2, left_out.shape[1]))
        for m, distances in enumerate(left_out.T):
            distances = distances[~np.isnan(distances)]
            capped = np.minimum(distances, quantile(distances, _WINSOR))
            both = np.array([np.log(capped + cls.floor), capped])
            means[:, m], deviations[:, m] = both.mean(axis=1), both.std(axis=1).clip(cls.floor)
        pool = cls(means, deviations, np.zeros(left_out.shape[1]), np.ones(2))
        pool = replace(pool, typical=np.nanmean(pool._softplus(left_out), axis=0))
        joint, single = pool._terms(left_out)
        units = np.array([quantile(joint, _USUAL), _MARGIN * max(quantile(single, _USUAL), 1)])
        # The margin lets rows that are exactly on the boundary stay inside it despite rounding.
        threshold = quantile(np.maximum(joint / units[0], single / units[1]), 1 - nu) * (1 + 1e-9)
        return replace(pool, units=units * threshold / squared_radius)

    def _softplus(self, distances: np.ndarray) -> np.ndarray:
        z = self.sharpness * (np.log(distances + self.floor) - self.means[0]) / self.deviations[0]
        return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))

    def _terms(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        evidence = np.where(np.isnan(distances), self.typical, self._softplus(distances))
        z = (distances - self.means[1]) / self.deviations[1]
        return evidence.mean(axis=1) / self.units[0], np.fmax.reduce(z, axis=1) / self.units[1]

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        """Return each row's pooled squared distance, from those of its views (rows, views)."""
        return np.maximum(*self._terms(distances))
