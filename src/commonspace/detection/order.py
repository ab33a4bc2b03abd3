"""Telling a time series from rows that are independent, or merely sorted.

In an autocorrelated series, the typical difference between two rows grows with the lag between
them, as in a variogram. In rows that are sorted by group, it is the same at all lags within a
group, and jumps between groups.
"""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

_PAIRS = 2000  # the most pairs of rows that are compared at each lag
_MIN_ROWS = 32
_LEAST_BLOCK = 32  # rows
_FOLDS = 5
_USUAL = 0.9  # the share of the steps that is kept; the largest may be jumps between groups
_MIN_TURNS = 0.1  # a column must rise in this share of its steps, and fall in as many
_MIN_GROWTH = 0.05  # the log of the ratio of the typical steps at lags 4 and 1
_JUMP = 6.0  # a step that is this many times the typical one is a jump
_DRIFT = 4.5  # a drift moves by this many typical steps over a third of the rows
_LONGEST_LAG = 16  # the number of rows divided by this is about the longest lag that is tried
_CLEAR_CORRELATION = 4.5  # standard errors


def _steps(rows: np.ndarray, lag: int) -> np.ndarray:
    starts = np.linspace(0, len(rows) - 1 - lag, min(_PAIRS, len(rows) - lag)).astype(int)
    return rows[starts + lag] - rows[starts]


def _typical_steps(rows: np.ndarray, lag: int) -> np.ndarray:
    """Return each column's trimmed mean of the absolute changes over `lag` rows."""
    steps = np.sort(np.abs(_steps(rows, lag)), axis=0)
    counts = np.count_nonzero(~np.isnan(steps), axis=0)
    is_usual = np.arange(len(steps))[:, None] < _USUAL * counts
    return steps.sum(axis=0, where=is_usual) / np.maximum(is_usual.sum(axis=0), 1)


def _autocorrelated_columns(rows: np.ndarray) -> np.ndarray:
    """Mark the columns that depend on their past values."""
    steps, lag_one = _steps(rows, 1), _typical_steps(rows, 1)
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    turns = np.minimum(rises, falls)
    varies = (turns > _MIN_TURNS * len(steps)) & (lag_one > 0)
    if not varies.any():
        return varies
    lag_one = np.where(varies, lag_one, np.nan)

    # Compare the steps at lags 4 and 1. If they grow significantly on average, every column that
    # varies counts; otherwise a column needs stronger evidence by itself.
    growth = np.log(np.maximum(_typical_steps(rows, 4) / lag_one, 1e-9))
    noise = 1 / np.sqrt(np.maximum(turns, 1))
    if growth[varies].mean() > _MIN_GROWTH + 2 * noise[varies].mean():
        return varies
    is_autocorrelated = growth > _MIN_GROWTH + 4 * noise

    # Look for slow drift at long lags, since noise hides it at short ones. Sorting can imitate
    # drift, so skip this if any column is monotonic (the rows may be sorted by it), and reject a
    # column that moves mainly in jumps (the rows may be sorted by group).
    if not ((turns == 0) & (rises + falls > 0)).any():
        far, whole = (_typical_steps(rows, len(rows) // parts) for parts in (_LONGEST_LAG, 3))
        for j in np.flatnonzero((far / lag_one > 2 + 4 * noise) & (whole / lag_one > _DRIFT)):
            sizes = np.abs(np.diff(rows[:, j]))
            is_autocorrelated[j] |= sizes[sizes > _JUMP * lag_one[j]].sum() < whole[j] / 2
    return is_autocorrelated


def decorrelation_lag(rows: np.ndarray) -> int:
    """Estimate for how many rows a series stays autocorrelated, to within a factor of two.

    This is the range of the variogram: the lag at which the typical step has nearly stopped
    growing. It is 0 for independent rows.
    """
    if len(rows) < _MIN_ROWS or not (is_autocorrelated := _autocorrelated_columns(rows)).any():
        return 0
    lags = 2 ** np.arange(1, int(np.log2(len(rows) / _LONGEST_LAG)) + 2)
    distances = np.array([_typical_steps(rows, lag)[is_autocorrelated] for lag in lags.tolist()])
    shares = np.mean(distances / np.maximum(distances.max(axis=0), 1e-300), axis=1)
    return int(lags[np.argmax(shares >= _USUAL * shares.max())]) - 1


def folds(positions: np.ndarray, exclusion_radius: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the masks of training and held-out rows for blocked cross-validation.

    Each fold holds out consecutive rows. The rows within `exclusion_radius` of them are not trained
    on either, because they are autocorrelated with the held-out ones.
    """
    for run in np.array_split(np.sort(positions), _FOLDS):
        held_out = (run[0] <= positions) & (positions <= run[-1])
        yield (
            (positions < run[0] - exclusion_radius) | (positions > run[-1] + exclusion_radius),
            held_out,
        )


def shows_order(scaled: np.ndarray) -> bool:
    """Test whether any column has a significant lag-1 autocorrelation of signs about its median."""
    values = np.nan_to_num(scaled)
    signs = np.sign(values - np.median(values, axis=0))
    products = (signs[1:] - signs.mean(axis=0)) * (signs[:-1] - signs.mean(axis=0))
    errors = np.sqrt((products**2).sum(axis=0)) + 1e-9
    return bool((np.abs(products.sum(axis=0)) > _CLEAR_CORRELATION * errors).any())


def autocorrelation_time(strangeness: np.ndarray, positions: np.ndarray, lag: int) -> float:
    """Return how many consecutive rows tell as much as one independent row, or 1 if it is unclear.

    It is estimated by batch means of the rows' log p-values. The rows may be a sample, since only
    the mean correlation within a block counts. `lag` comes from `decorrelation_lag`.
    """
    log_p = np.log(rankdata(-np.nan_to_num(strangeness)))
    z = (log_p - log_p.mean()) / (log_p.std() + 1e-12)
    length = max(_LEAST_BLOCK, 4 * lag)
    _, blocks, sizes = np.unique(positions // length, return_inverse=True, return_counts=True)
    n_pairs = float(sizes @ (sizes - 1))
    products = float(np.sum(np.bincount(blocks, z) ** 2) - z @ z)
    if products <= _CLEAR_CORRELATION * np.sqrt(2 * n_pairs):
        return 1.0
    return 1 + (length - 1) * products / n_pairs
