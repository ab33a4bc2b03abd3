"""From evidence to p-values, by comparison with normal rows that the models did not see."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Mask, Matrix, Vector
from commonspace.detection.agreement import view_pairs

_SHARPNESS = 2.0
_BROKEN_CONSTANT = 100.0  # added to a view's term, in standard deviations
_ENOUGH_ALIKE = 200


def rows_needed(rate: float) -> int:
    """The fewest normal rows with which a p-value can be as low as `rate`."""
    return max(2, math.ceil(1 / rate - 1e-9) - 1)


@cache
def _membership(n_views: int) -> np.ndarray:
    """(pairs, views): 1 where the view is in the pair."""
    pairs = np.array(view_pairs(n_views), int).reshape(-1, 2)
    return np.eye(n_views)[pairs].sum(axis=1)


@cache
def _kinds(n_views: int) -> np.ndarray:
    """(terms, 2): 1 in the first column for a view's term, and in the second for a pair's."""
    return np.repeat(np.eye(2), [n_views, len(view_pairs(n_views))], axis=0)


def _log_tail(values: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """log10 of the chance that a normal row is as strange, given sorted `normal` values.

    A new row exceeds the k-th largest of n with chance k / (n + 1). Between those points the
    chance is interpolated, and beyond them it is extended only to keep the rows in order.
    """
    n, below = len(normal), normal.searchsorted(values)
    upper, lower = normal.take(below, mode="clip"), normal.take(below - 1, mode="clip")
    gap = upper - values
    fraction = np.where(
        below == 0, gap / (1 + np.abs(gap)), gap / np.where(upper > lower, upper - lower, 1)
    )
    inside = np.log10(np.maximum(n - below + fraction, 1) / (n + 1))
    return np.where(below == n, gap - math.log10(n + 1), inside)


@dataclass(frozen=True)
class Calibration:
    """Out-of-fold evidence, standardised term by term."""

    mean: Annotated[Vector, Key("mean")]
    deviation: Annotated[Vector, Key("deviation")]
    # The views in which no normal row moved a constant column
    guarded: Annotated[Mask, Key("guarded")]
    z: Annotated[Matrix, Key("normal_terms")]  # (rows, terms)
    complete: Annotated[Vector, Key("normal_strangeness")]  # `_normal` for rows with every view
    sharpness: Annotated[float, Key("sharpness")] = _SHARPNESS
    term_limit: Annotated[float, Key("term_limit")] = 300.0  # keeps exponentials finite
    broken_constant: Annotated[float, Key("moved_constant_penalty")] = _BROKEN_CONSTANT
    enough_alike: Annotated[int, Key("enough_alike")] = _ENOUGH_ALIKE

    @classmethod
    def fit(cls, terms: np.ndarray, moved: np.ndarray) -> Self:
        known = np.ma.masked_invalid(terms)
        mean, deviation = known.mean(axis=0).filled(np.nan), known.std(axis=0).filled(1)
        deviation = np.maximum(deviation, 1e-3)
        z, n_views = (terms - mean) / deviation, moved.shape[1]
        unranked = cls(mean, deviation, moved.sum(axis=0) == 0, z, complete=np.empty(0))
        return replace(unranked, complete=unranked._normal(np.ones(n_views, bool)))

    @property
    def n_rows(self) -> int:
        """The number of normal rows behind the least attested view."""
        return int((~np.isnan(self.z[:, : len(self.guarded)])).sum(axis=0).min())

    def standardised(self, terms: np.ndarray, moved: np.ndarray) -> np.ndarray:
        z = (terms - self.mean) / self.deviation
        z[:, : len(self.guarded)] += self.broken_constant * (moved & self.guarded)
        return z

    def strangeness(self, z: np.ndarray) -> np.ndarray:
        return self._soft_maximum(z, len(self.guarded))

    def log_p(self, strangeness: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Each row's place among the normal rows, judged on the same views."""
        if present.all():
            return _log_tail(strangeness, self.complete)
        result = np.empty(len(strangeness))
        patterns, kinds = np.unique(np.packbits(present, axis=1), axis=0, return_inverse=True)
        order = np.argsort(kinds, kind="stable")
        for rows in np.split(order, np.bincount(kinds, minlength=len(patterns)).cumsum()[:-1]):
            result[rows] = _log_tail(strangeness[rows], self._normal(present[rows[0]]))
        return result

    def blame(self, z: np.ndarray) -> np.ndarray:
        """Each view's own term, plus the mean of its pairs' terms."""
        n_views = len(self.guarded)
        pairs, members = z[:, n_views:], _membership(n_views)
        shared = np.nan_to_num(pairs) @ members / np.maximum(~np.isnan(pairs) @ members, 1)
        return z[:, :n_views] + shared

    def _soft_maximum(self, z: np.ndarray, n_views: int) -> np.ndarray:
        """A soft maximum of a row's standardised terms, with views and pairs weighing alike."""
        energy = np.exp(self.sharpness * z.clip(-self.term_limit, self.term_limit))
        kinds = _kinds(n_views)
        known = energy == energy
        means = np.fmax(energy, 0) @ kinds / np.maximum(known @ kinds, 1)
        return np.log(means[:, 0] + means[:, 1]) / self.sharpness

    def _normal(self, views: np.ndarray) -> np.ndarray:
        """The sorted strangeness of the normal rows, were they to have only `views`."""
        z = self.z
        usable = np.concatenate([views, _membership(len(views)) @ views == 2])
        has = ~np.isnan(z[:, : len(views)][:, views])
        rows = has.all(axis=1)
        if rows.sum() < min(self.enough_alike, len(z)):
            # Too few have them all, so use those with any.
            rows = has.any(axis=1)
        return np.sort(self._soft_maximum(z[np.ix_(rows, usable)], int(views.sum())))
