"""From terms to p-values, by comparison with normal rows that the models did not see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Vector


@dataclass(frozen=True)
class Rules:
    """The constants of a calibration. A saved model needs them to calibrate for empty cells."""

    sharpness: Annotated[float, Key("sharpness")] = 2.0  # of the soft maximum
    # Terms beyond this quantile do not widen their scale, which is at least `least_deviation`.
    typical: Annotated[float, Key("typical")] = 0.96
    least_deviation: Annotated[float, Key("least_deviation")] = 0.02
    # A depth counts from here on, and then as this much strangeness for each deviation.
    least_depth: Annotated[float, Key("least_depth")] = 3.5
    depth_weight: Annotated[float, Key("depth_weight")] = 0.7
    # A row looks faulty if it exceeds the 60% quantile by this many times as much as the 90% one
    # does, and at least by `least_fence`.
    fence: Annotated[float, Key("fence")] = 5.5
    least_fence: Annotated[float, Key("least_fence")] = 4.0
    most_discounted: Annotated[float, Key("most_discounted")] = 0.04  # of the rows


def rows_needed(rate: float) -> int:
    """The fewest normal rows with which a p-value can be as low as `rate`."""
    return max(2, math.ceil(1 / rate - 1e-9) - 1)


def log_tail(values: np.ndarray, normal: np.ndarray) -> np.ndarray:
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
class Terms:
    """Evidence against some rows, on a log scale. It is NaN where a row lacks what it needs."""

    whole: np.ndarray  # (rows, terms) those of the row as a whole
    grouped: Sequence[np.ndarray]  # each (rows, views): one kind of term, for every view
    depth: np.ndarray  # (rows,) in deviations, not logs, since it is 0 for most normal rows
    deviations: np.ndarray  # (rows, sensors) each reading's distance from its expected value


@dataclass(frozen=True)
class Standard:
    """Each term's mean and deviation on normal rows."""

    mean: Annotated[Vector, Key("mean")]
    deviation: Annotated[Vector, Key("deviation")]

    @classmethod
    def fit(cls, terms: np.ndarray, rules: Rules) -> Self:
        counts = np.count_nonzero(~np.isnan(terms), axis=0)
        places = np.ceil(rules.typical * (counts - 1)).clip(0).astype(int)
        terms = np.minimum(terms, np.take_along_axis(np.sort(terms, axis=0), places[None], axis=0))
        counts = np.where(counts > 0, counts, np.nan)
        mean = np.nansum(terms, axis=0) / counts
        deviation = np.sqrt(np.nansum((terms - mean) ** 2, axis=0) / counts)
        return cls(mean, np.maximum(deviation, rules.least_deviation))

    def __call__(self, terms: np.ndarray) -> np.ndarray:
        return (terms - self.mean) / self.deviation


def soft_maximum(z: np.ndarray, sharpness: float) -> np.ndarray:
    """`log mean exp` along the last axis, of the values that are not NaN."""
    top = np.fmax.reduce(z, axis=-1)
    energy = np.nansum(np.exp(sharpness * (z - top[..., None])), axis=-1)
    counts = np.count_nonzero(~np.isnan(z), axis=-1)
    return top + np.log(np.maximum(energy, 1) / np.maximum(counts, 1)) / sharpness


@dataclass(frozen=True)
class Tail:
    """How strange normal rows are."""

    normal: Annotated[Vector, Key("normal")]  # sorted
    fence: Annotated[float, Key("fence")]  # Training rows beyond it look faulty.
    n_discounted: Annotated[int, Key("n_discounted")]

    @classmethod
    def fit(cls, strangeness: np.ndarray, rules: Rules) -> Self:
        normal = np.sort(strangeness[~np.isnan(strangeness)])
        usual, high = normal[(np.array([0.6, 0.9]) * (len(normal) - 1)).astype(int)]
        fence = usual + max(rules.fence * (high - usual), rules.least_fence)
        beyond = np.count_nonzero(normal > fence)
        return cls(normal, float(fence), min(int(beyond), int(rules.most_discounted * len(normal))))

    def log_p(self, strangeness: np.ndarray) -> np.ndarray:
        """Rows that look faulty may use up half of any rate, but never the other half."""
        log_p = log_tail(strangeness, self.normal)
        if not self.n_discounted:
            return log_p
        among_sound = log_tail(strangeness, self.normal[: -self.n_discounted])
        return np.minimum(log_p, among_sound + math.log10(2))


@dataclass(frozen=True)
class Combination:
    """One strangeness from all terms: each is standardised, and the highest count most."""

    by_view: Annotated[list[Standard], Key("by_view")]
    overall: Annotated[Standard, Key("overall")]  # of the whole row's terms, then of each group's
    weights: Annotated[Vector, Key("weights")]
    rules: Annotated[Rules, Key("rules")]

    @classmethod
    def fit(cls, terms: Terms, weights: np.ndarray, rules: Rules) -> Self:
        by_view = [Standard.fit(own, rules) for own in terms.grouped]
        overall = Standard.fit(_joined(terms, by_view, rules.sharpness), rules)
        return cls(by_view, overall, weights, rules)

    def __call__(self, terms: Terms) -> np.ndarray:
        rules = self.rules
        z = self.overall(_joined(terms, self.by_view, rules.sharpness))
        in_gap = np.where(
            terms.depth > rules.least_depth, rules.depth_weight * terms.depth, -np.inf
        )
        return np.maximum(soft_maximum(self.weights * z, rules.sharpness), in_gap)


def _joined(terms: Terms, by_view: Sequence[Standard], sharpness: float) -> np.ndarray:
    """The whole row's terms, and each group's as one."""
    groups = zip(by_view, terms.grouped, strict=True)
    return np.column_stack([terms.whole, *(soft_maximum(f(own), sharpness) for f, own in groups)])


@dataclass(frozen=True)
class Calibration:
    combination: Annotated[Combination, Key("combination")]
    tail: Annotated[Tail, Key("tail")]

    @classmethod
    def fit(cls, terms: Terms, weights: np.ndarray, rules: Rules) -> Self:
        """From the terms of normal rows."""
        combination = Combination.fit(terms, weights, rules)
        return cls(combination, Tail.fit(combination(terms), rules))

    def again(self, terms: Terms) -> Self:
        """The same calibration, from other terms."""
        return self.fit(terms, self.combination.weights, self.combination.rules)
