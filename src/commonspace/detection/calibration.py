"""Turning anomaly terms into conformal p-values.

The terms of a row are standardised and combined into one nonconformity score, called its
strangeness. Its p-value is the share of normal rows that are at least as strange, where each normal
row was scored by a model that left it out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Vector


@dataclass(frozen=True)
class Rules:
    """The constants of a calibration. They are saved, as scoring recalibrates for empty cells."""

    sharpness: Annotated[float, Key("sharpness")] = 2.0  # of the soft maximum
    # Terms are capped at this quantile (winsorised) before their mean and standard deviation are
    # estimated. The standard deviation is at least `min_deviation`.
    winsor_quantile: Annotated[float, Key("typical")] = 0.96
    min_deviation: Annotated[float, Key("least_deviation")] = 0.02
    # A depth above `min_depth` gives a strangeness of at least `depth_weight` times that depth.
    min_depth: Annotated[float, Key("least_depth")] = 3.5
    depth_weight: Annotated[float, Key("depth_weight")] = 0.7
    # The outlier threshold lies above the 60% quantile of strangeness by this factor times the
    # distance from there to the 90% quantile, and by at least `min_outlier_margin`.
    outlier_factor: Annotated[float, Key("fence")] = 5.5
    min_outlier_margin: Annotated[float, Key("least_fence")] = 4.0
    # At most this share of the training rows is set aside as outliers in `Tail.log_p`.
    max_outlier_share: Annotated[float, Key("most_discounted")] = 0.04


def rows_needed(rate: float) -> int:
    """Return the fewest normal rows with which a p-value can be as low as `rate`."""
    return max(2, math.ceil(1 / rate - 1e-9) - 1)


def log_tail(values: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Return log10 of the conformal p-value of each value, given the sorted `normal` values.

    A new normal row exceeds the k-th largest of n with probability k / (n + 1). Between those
    points the probability is interpolated. Beyond the largest, the result goes on falling so that
    rows can still be ranked, but it is no longer a probability.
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
class Terms:
    """The anomaly terms of some rows, on a log scale. A term is NaN if its readings are missing."""

    whole: np.ndarray  # (rows, terms) the terms of the row as a whole
    per_view: Sequence[np.ndarray]  # one array (rows, views) for each kind of term that views have
    depth: np.ndarray  # (rows,) in standard deviations, not logs, as it is 0 for most normal rows
    deviations: np.ndarray  # (rows, sensors) each reading's absolute z-score
    predicted: np.ndarray  # (rows, sensors) each scaled reading's value by the row's other readings


@dataclass(frozen=True)
class Standardiser:
    """Turns terms into z-scores, by their winsorised mean and standard deviation on normal rows."""

    mean: Annotated[Vector, Key("mean")]
    deviation: Annotated[Vector, Key("deviation")]

    @classmethod
    def fit(cls, terms: np.ndarray, rules: Rules) -> Self:
        counts = np.count_nonzero(~np.isnan(terms), axis=0)
        places = np.ceil(rules.winsor_quantile * (counts - 1)).clip(0).astype(int)
        terms = np.minimum(terms, np.take_along_axis(np.sort(terms, axis=0), places[None], axis=0))
        counts = np.where(counts > 0, counts, np.nan)
        mean = np.nansum(terms, axis=0) / counts
        deviation = np.sqrt(np.nansum((terms - mean) ** 2, axis=0) / counts)
        return cls(mean, np.maximum(deviation, rules.min_deviation))

    def __call__(self, terms: np.ndarray) -> np.ndarray:
        return (terms - self.mean) / self.deviation


def soft_maximum(z: np.ndarray, sharpness: float) -> np.ndarray:
    """Return the log-mean-exp along the last axis, ignoring NaN."""
    top = np.fmax.reduce(z, axis=-1)
    total = np.nansum(np.exp(sharpness * (z - top[..., None])), axis=-1)
    counts = np.count_nonzero(~np.isnan(z), axis=-1)
    return top + np.log(np.maximum(total, 1) / np.maximum(counts, 1)) / sharpness


@dataclass(frozen=True)
class Tail:
    """The empirical distribution of the strangeness of normal rows."""

    normal: Annotated[Vector, Key("normal")]  # sorted
    # Training rows that are stranger than this look faulty.
    outlier_threshold: Annotated[float, Key("fence")]
    n_outliers: Annotated[int, Key("n_discounted")]  # how many of those `log_p` sets aside

    @classmethod
    def fit(cls, strangeness: np.ndarray, rules: Rules) -> Self:
        normal = np.sort(strangeness[~np.isnan(strangeness)])
        usual, high = normal[(np.array([0.6, 0.9]) * (len(normal) - 1)).astype(int)]
        outlier_threshold = usual + max(
            rules.outlier_factor * (high - usual), rules.min_outlier_margin
        )
        beyond = np.count_nonzero(normal > outlier_threshold)
        return cls(
            normal,
            float(outlier_threshold),
            min(int(beyond), int(rules.max_outlier_share * len(normal))),
        )

    def log_p(self, strangeness: np.ndarray) -> np.ndarray:
        """Return log10 of the p-value: the usual one, or twice that without outliers if smaller.

        Training rows that look faulty would push the alarm threshold too high. So a row also alarms
        if, with those left out, its p-value is under half the false-alarm rate.
        """
        log_p = log_tail(strangeness, self.normal)
        if not self.n_outliers:
            return log_p
        without_outliers = log_tail(strangeness, self.normal[: -self.n_outliers])
        return np.minimum(log_p, without_outliers + math.log10(2))


@dataclass(frozen=True)
class Combination:
    """Combines a row's terms into its strangeness, by a soft maximum of their weighted z-scores."""

    by_view: Annotated[list[Standardiser], Key("by_view")]
    overall: Annotated[Standardiser, Key("overall")]  # for the columns of `_joined`
    weights: Annotated[Vector, Key("weights")]
    rules: Annotated[Rules, Key("rules")]

    @classmethod
    def fit(cls, terms: Terms, weights: np.ndarray, rules: Rules) -> Self:
        by_view = [Standardiser.fit(view_terms, rules) for view_terms in terms.per_view]
        overall = Standardiser.fit(_joined(terms, by_view, rules.sharpness), rules)
        return cls(by_view, overall, weights, rules)

    def __call__(self, terms: Terms) -> np.ndarray:
        rules = self.rules
        z = self.overall(_joined(terms, self.by_view, rules.sharpness))
        in_gap = np.where(terms.depth > rules.min_depth, rules.depth_weight * terms.depth, -np.inf)
        return np.maximum(soft_maximum(self.weights * z, rules.sharpness), in_gap)


def _joined(terms: Terms, by_view: Sequence[Standardiser], sharpness: float) -> np.ndarray:
    """Return the whole row's terms, then the soft maximum over the views of each per-view term."""
    groups = zip(by_view, terms.per_view, strict=True)
    return np.column_stack(
        [
            terms.whole,
            *(
                soft_maximum(standardise(view_terms), sharpness)
                for standardise, view_terms in groups
            ),
        ]
    )


@dataclass(frozen=True)
class Calibration:
    """How terms are combined, and how the result is distributed on normal rows."""

    combination: Annotated[Combination, Key("combination")]
    tail: Annotated[Tail, Key("tail")]

    @classmethod
    def fit(cls, terms: Terms, weights: np.ndarray, rules: Rules) -> Self:
        """Fit on the leave-one-out terms of normal rows."""
        combination = Combination.fit(terms, weights, rules)
        return cls(combination, Tail.fit(combination(terms), rules))

    def refit(self, terms: Terms) -> Self:
        """Fit on other terms, with the same weights and rules."""
        return self.fit(terms, self.combination.weights, self.combination.rules)
