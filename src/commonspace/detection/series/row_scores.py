"""The score of a single row of a time series, from the short windows of its residuals."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import uniform_filter1d

from commonspace.detection.calibration import Tail
from commonspace.detection.history import History
from commonspace.detection.series.regression import folds
from commonspace.detection.series.windows import SHORT, Distances

_MOST_WINDOWS = 4096  # from which a median is taken


def _short_residuals(distances: Iterable[Distances]) -> list[Distances]:
    return [d for d in distances if d.channel.kind == "residual" and d.channel.length <= SHORT]


def residual_sizes(distances: list[Distances]) -> np.ndarray:
    """Return the mean log size (sensors, rows) of the residual's short windows.

    Each distance is taken relative to its training median. A missing distance counts as the median,
    so that empty cells and restarts do not change the alarm rate.
    """
    sizes = []
    for measured in _short_residuals(distances):
        ratios = measured.values[:, measured.latest] / measured.channel.medians[:, None]
        sizes.append(np.log1p(np.where(np.isnan(ratios) | (measured.latest < 0), 1, ratios)))
    return np.asarray(np.mean(sizes, axis=0))


def held_out_sizes(
    distances: list[Distances], residuals: np.ndarray, ages: np.ndarray
) -> np.ndarray:
    """Return the training rows' `residual_sizes`, as they would be if those rows were new.

    A training row has helped to set its sensor's centre and the median distance, so it looks more
    normal than a new row does. In a short training with many sensors, most new rows would then
    alarm. So each fold takes both from the other folds.
    """
    parts, is_present = folds(len(ages)), ~np.isnan(residuals)
    totals, counts = np.nansum(residuals, axis=1), is_present.sum(axis=1)
    shifted = residuals.copy()
    for fold in parts:
        n_others = (counts - is_present[:, fold].sum(axis=1)).clip(1)
        shift = (totals - np.nansum(residuals[:, fold], axis=1)) / n_others
        shifted[:, fold] -= (shift - totals / counts.clip(1))[:, None]

    as_if_new = []
    for measured in _short_residuals(distances):
        channel, ends = measured.channel, measured.ends
        values = channel.distances(shifted, ends, ages[ends])
        for fold in parts:
            is_apart = (ends < fold.start) | (ends - channel.length + 1 >= fold.stop)
            others = 1 + np.flatnonzero(is_apart)  # The values start with one of an earlier chunk.
            medians = _medians(measured.values[:, others[:: 1 + len(others) // _MOST_WINDOWS]])
            corrections = np.nan_to_num(channel.medians / medians, nan=1)
            values[:, (fold.start <= ends) & (ends < fold.stop)] *= corrections[:, None]
        as_if_new.append(Distances.of(channel, ends, values, ages, History()))
    return residual_sizes(as_if_new)


def _medians(values: np.ndarray) -> np.ndarray:
    """Return each row's lower median without its NaN, or NaN if it has no other value."""
    ordered = np.sort(np.pad(values, [(0, 0), (0, 1)], constant_values=np.nan))
    middles = ((~np.isnan(values)).sum(axis=1) - 1) // 2
    return np.asarray(ordered[np.arange(len(values)), middles])


def anomaly_scores(sizes: np.ndarray) -> np.ndarray:
    """Return each row's anomaly score: the power mean, of order 4, of its residual sizes.

    The high power lets the largest residuals dominate. The factor puts the score on the scale that
    `Tail` expects when it looks for faulty training rows.
    """
    return np.asarray(np.sqrt(np.sqrt(np.mean(np.square(sizes**2), axis=0))) * 20)


def looks_faulty(scores: np.ndarray, tail: Tail) -> np.ndarray:
    """Flag the training rows whose score is an outlier, or whose moving average is high.

    The moving average is high if it is over halfway from the median to the outlier threshold.
    """
    halfway = (tail.outlier_threshold + np.median(scores)) / 2
    # Window scores lag behind a fault, so the average is taken mostly over the rows that follow.
    means = uniform_filter1d(scores, SHORT, origin=-SHORT // 2)
    return np.asarray((means > halfway) | (scores > tail.outlier_threshold))
