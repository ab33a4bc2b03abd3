"""Telling a time series from rows that are independent, or merely sorted.

In a series, the distance between two rows grows with the lag between them. Within a sorted group
it is flat, and between groups it leaps.
"""

from collections.abc import Iterator

import numpy as np

_PAIRS = 2000
_LEAST_ROWS = 32
_FOLDS = 5
_USUAL = 0.9  # of the steps; the rest may cross from one group to another
_LEAST_TURNS = 0.1
_LEAST_GROWTH = 0.05
_LEAP = 6.0  # typical steps
_DRIFT = 4.5  # typical steps, over a third of the rows
_LONGEST_LAG = 16  # parts of the rows
_CLEAR_CORRELATION = 4.5  # standard errors


def _steps(rows: np.ndarray, lag: int) -> np.ndarray:
    starts = np.linspace(0, len(rows) - 1 - lag, min(_PAIRS, len(rows) - lag)).astype(int)
    return rows[starts + lag] - rows[starts]


def _typical_steps(rows: np.ndarray, lag: int) -> np.ndarray:
    """Each column's mean change over `lag` rows, without the largest changes."""
    steps = np.sort(np.abs(_steps(rows, lag)), axis=0)
    counts = np.count_nonzero(~np.isnan(steps), axis=0)
    is_usual = np.arange(len(steps))[:, None] < _USUAL * counts
    return steps.sum(axis=0, where=is_usual) / np.maximum(is_usual.sum(axis=0), 1)


def _wandering(rows: np.ndarray) -> np.ndarray:
    """Which columns depend on their own past."""
    steps, near = _steps(rows, 1), _typical_steps(rows, 1)
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    turns = np.minimum(rises, falls)
    varies = (turns > _LEAST_TURNS * len(steps)) & (near > 0)
    if not varies.any():
        return varies
    near = np.where(varies, near, np.nan)

    # From one lag to the next, either all columns grow a little or some do beyond all doubt.
    growth = np.log(np.maximum(_typical_steps(rows, 4) / near, 1e-9))
    noise = 1 / np.sqrt(np.maximum(turns, 1))
    if growth[varies].mean() > _LEAST_GROWTH + 2 * noise[varies].mean():
        return varies
    wanders = growth > _LEAST_GROWTH + 4 * noise

    # A slow drift under noise shows only at long lags. So does a column that follows the one that
    # the rows are sorted by, which never turns back; and so do groups, between which it leaps.
    if not ((turns == 0) & (rises + falls > 0)).any():
        far, whole = (_typical_steps(rows, len(rows) // parts) for parts in (_LONGEST_LAG, 3))
        for j in np.flatnonzero((far / near > 2 + 4 * noise) & (whole / near > _DRIFT)):
            sizes = np.abs(np.diff(rows[:, j]))
            wanders[j] |= sizes[sizes > _LEAP * near[j]].sum() < whole[j] / 2
    return wanders


def reach_of(rows: np.ndarray) -> int:
    """For how many rows a series goes on resembling itself, to within a factor of two; else 0."""
    if len(rows) < _LEAST_ROWS or not (wanders := _wandering(rows)).any():
        return 0
    lags = 2 ** np.arange(1, int(np.log2(len(rows) / _LONGEST_LAG)) + 2)
    distances = np.array([_typical_steps(rows, lag)[wanders] for lag in lags.tolist()])
    shares = np.mean(distances / np.maximum(distances.max(axis=0), 1e-300), axis=1)
    return int(lags[np.argmax(shares >= _USUAL * shares.max())]) - 1


def folds(positions: np.ndarray, reach: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of training and held-out rows: runs in time, without the rows that resemble them."""
    for run in np.array_split(np.sort(positions), _FOLDS):
        held = (run[0] <= positions) & (positions <= run[-1])
        yield (positions < run[0] - reach) | (positions > run[-1] + reach), held


def shows_order(scaled: np.ndarray) -> bool:
    """Whether any column's being above its median correlates with the same in the next row."""
    values = np.nan_to_num(scaled)
    signs = np.sign(values - np.median(values, axis=0))
    products = (signs[1:] - signs.mean(axis=0)) * (signs[:-1] - signs.mean(axis=0))
    errors = np.sqrt((products**2).sum(axis=0)) + 1e-9
    return bool((np.abs(products.sum(axis=0)) > _CLEAR_CORRELATION * errors).any())
