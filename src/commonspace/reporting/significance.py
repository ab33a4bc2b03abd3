"""Tests of whether methods differ, across data sets and within one.

Across data sets they follow Demšar, "Statistical Comparisons of Classifiers over Multiple Data
Sets" (2006). Within one, the t-test is that of Nadeau and Bengio, "Inference for the
Generalization Error" (2003). All are two-sided.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

LEVEL = 0.05
_ROUNDING = 9  # Subtraction must not part differences that are equal.
_MOST_EXACT = 300  # data sets. With more, the normal approximation is as good.


@dataclass(frozen=True)
class Outcome:
    statistic: float
    p_value: float


def friedman(scores: pd.DataFrame) -> Outcome:
    """Friedman's χ², corrected for ties, of data sets by three or more methods."""
    from scipy import stats

    if (scores.nunique(axis=1) == 1).all():
        return Outcome(0.0, 1.0)
    return Outcome(*map(float, stats.friedmanchisquare(*scores.to_numpy().T)))


def wilcoxon(differences: np.ndarray) -> Outcome:
    """The exact signed-rank test. The ranks of zeros are split between the two signs."""
    from scipy import stats

    if not differences.any():
        return Outcome(np.nan, 1.0)
    if len(differences) > _MOST_EXACT:
        return Outcome(*map(float, stats.wilcoxon(differences, zero_method="zsplit")))
    # Given a tie, SciPy's test is approximate. Tied ranks may end in a half, so all are doubled.
    doubled = (2 * stats.rankdata(np.abs(differences))).astype(int)
    chances = np.zeros(doubled.sum() + 1)  # of each sum of the positive ranks, with random signs
    chances[0] = 1
    for rank in doubled[differences != 0]:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    statistic = smaller / 2 + doubled[differences == 0].sum() / 4
    return Outcome(float(statistic), min(1.0, 2 * float(chances[: smaller + 1].sum())))


def corrected_t(differences: np.ndarray, test_to_train: float) -> Outcome:
    """The paired t-test, with its variance widened because the training parts overlap.

    A difference that is the same on every split has no variance to judge it by, and gives NaN.
    """
    from scipy import stats

    if not differences.any():
        return Outcome(0.0, 1.0)
    if np.ptp(differences) == 0:
        return Outcome(np.nan, np.nan)
    n = len(differences)
    t = differences.mean() / math.sqrt((1 / n + test_to_train) * differences.var(ddof=1))
    return Outcome(float(t), float(2 * stats.t.sf(abs(t), n - 1)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down correction. That of statsmodels collects all garbage in every call."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _pairs(scores: pd.DataFrame, test: Callable[[np.ndarray], Outcome]) -> pd.DataFrame:
    """One row for each pair of columns. `holm` is the p-value corrected for their number."""
    rows = []
    for first, second in itertools.combinations(scores, 2):
        differences = (scores[first] - scores[second]).round(_ROUNDING).to_numpy()
        row = {"first": first, "second": second, "difference": differences.mean()}
        counts = {"wins": (differences > 0).sum(), "losses": (differences < 0).sum()}
        rows.append(row | counts | vars(test(differences)))
    pairs = pd.DataFrame(rows)
    corrected = holm(pairs["p_value"].fillna(1).to_numpy())
    return pairs.assign(holm=np.where(pairs["p_value"].isna(), np.nan, corrected))


def wilcoxon_pairs(means: pd.DataFrame) -> pd.DataFrame:
    """Every pair of methods, from their means on each data set."""
    return _pairs(means, wilcoxon)


def t_pairs(scores: pd.DataFrame, test_to_train: float) -> pd.DataFrame:
    """Every pair of methods, from their scores on each split of one data set."""
    return _pairs(scores, partial(corrected_t, test_to_train=test_to_train))


def sets_needed(n_methods: int) -> int:
    """The fewest data sets on which a pair can differ: n straight wins give p = 2 / 2ⁿ."""
    return math.floor(math.log2(2 * math.comb(n_methods, 2) / LEVEL)) + 1


def cliques(methods: Sequence[str], differing: pd.DataFrame) -> list[tuple[int, int]]:
    """The longest stretches of `methods` with no pair in `differing`, as first and last places."""
    apart = set(map(frozenset, zip(differing["first"], differing["second"], strict=True)))
    stretches: list[tuple[int, int]] = []
    for first in range(len(methods)):
        last = first
        while last + 1 < len(methods) and not any(
            {method, methods[last + 1]} in apart for method in methods[first : last + 1]
        ):
            last += 1
        if last > first and (not stretches or last > stretches[-1][1]):
            stretches.append((first, last))
    return stretches
