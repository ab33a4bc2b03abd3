"""The compiled loops over windows, against plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from commonspace.detection.history import History
from commonspace.detection.series.regression import Regression
from commonspace.solvers.series import descriptions, search


def described(describe, signals, ends, length):
    out = np.zeros((len(signals), 8, len(ends)), np.float32)
    describe(signals, ends, length, out)
    return out


@pytest.mark.parametrize("length", [16, 64])
@pytest.mark.parametrize("empty", [0, 0.02])
def test_summaries_are_the_statistics_of_each_window(rng, length, empty):
    signals = rng.normal(size=(3, 300)).astype(np.float32)
    signals[rng.random(signals.shape) < empty] = np.nan
    windows = sliding_window_view(signals, length, axis=1)
    steps = np.abs(np.diff(windows))
    expected = [f(windows, axis=2) for f in (np.nanmean, np.nanstd, np.nanmax, np.nanmin)]
    expected += [np.nanmean(steps, axis=2), np.nanmax(steps, axis=2)]
    found = described(descriptions.summaries, signals, np.arange(length - 1, 300), length)
    np.testing.assert_allclose(found[:, :6], np.stack(expected, axis=1), atol=1e-5)


def test_a_shape_is_the_centred_means_of_eight_parts_and_needs_them_all(rng):
    signals = rng.normal(size=(2, 200)).astype(np.float32)
    signals[1, 100:120] = np.nan
    parts = signals[:, 64:128].reshape(2, 8, 8).mean(axis=2)
    found = described(descriptions.shapes, signals, np.array([127]), 64)[:, :, 0]
    np.testing.assert_allclose(found, parts - parts.mean(axis=1, keepdims=True), atol=1e-6)


def test_the_nearest_example_is_found_outside_the_excluded_windows(rng):
    windows, examples = (rng.normal(size=s).astype(np.float32) for s in ((2, 8, 1300), (2, 30, 8)))
    excluded = np.sort(rng.integers(1300, size=(2, 30, 2)))
    least = np.full((2, 1300), np.inf, np.float32)
    search.nearest(windows, examples, excluded, least)
    for sensor in range(2):
        squares = cdist(examples[sensor], windows[sensor].T, "sqeuclidean")
        for example, (start, stop) in enumerate(excluded[sensor]):
            squares[example, start:stop] = np.inf
        np.testing.assert_allclose(least[sensor], squares.min(axis=0), rtol=1e-5)


def test_each_chosen_window_is_the_farthest_from_those_before_it(rng):
    windows, chosen = rng.normal(size=(8, 200)).astype(np.float32), np.empty(20, np.int64)
    search.farthest_first(windows, np.full(200, np.inf, "f4"), np.empty(8, "f4"), chosen)
    distances = cdist(windows.T, windows.T)
    assert [distances[chosen[:k]].min(axis=0).argmax() for k in range(1, 20)] == list(chosen[1:])


def test_residuals_are_those_of_least_squares_on_the_other_cells(rng):
    scaled = rng.normal(size=(3, 3)) @ rng.normal(size=(3, 20_002))
    scaled[:, 1:] += 0.5 * scaled[:, :-1]
    scaled /= scaled.std(axis=1, keepdims=True)
    ages = np.arange(scaled.shape[1])
    residuals = Regression.fit(scaled, ages)[0](scaled, ages, History())
    stacked = np.vstack([scaled[:, 2:], scaled[:, 1:-1], scaled[:, :-2]]).T
    for sensor in range(3):
        others, target = np.delete(stacked, sensor, axis=1), stacked[:, sensor]
        expected = target - others @ np.linalg.lstsq(others, target)[0]
        assert np.corrcoef(expected, residuals[sensor, 2:])[0, 1] > 0.995
        assert residuals[sensor].std() == pytest.approx(1, abs=0.02)
