"""The detector's numerical parts, against dense formulas and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from commonspace.detection.precision import Precision
from commonspace.detection.rows.links import Links
from commonspace.detection.rows.states import Gaps
from commonspace.detection.scaling import Scaling
from commonspace.solvers.neighbours.prediction import predict
from commonspace.solvers.neighbours.search import as_blocks, nearest
from conftest import correlated_views

SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(1, 600), st.integers(1, 11), st.integers(-1, 40))
def test_the_search_finds_the_nearest_points_on_the_columns_that_a_query_has(seed, n, width, reach):
    rng = np.random.default_rng(seed)
    points, queries = rng.normal(size=(n, width)), rng.normal(size=(40, width))
    queries[:, 1:][rng.random((40, width - 1)) < 0.2] = np.nan
    indices, distances = nearest(as_blocks(points), queries, 5, np.arange(n), np.arange(40), reach)
    squares = np.nansum((queries[:, None] - points) ** 2, axis=2)
    squares[np.abs(np.arange(40)[:, None] - np.arange(n)) <= reach] = np.inf
    padded = np.pad(squares, ((0, 0), (0, 5)), constant_values=np.inf)
    assert distances == pytest.approx(np.sort(padded)[:, :5], rel=1e-4, abs=1e-8)
    assert np.take_along_axis(padded, indices, 1) == pytest.approx(distances, rel=1e-4, abs=1e-8)


@given(SEEDS, st.integers(1, 12), st.integers(2, 20))
def test_a_prediction_is_the_best_affine_combination_of_the_neighbours(seed, k, width):
    rng = np.random.default_rng(seed)
    points, query = rng.normal(size=(k, width)), rng.normal(size=(1, width))
    query[0, 0] = np.nan
    D = (query - points)[:, 1:]
    weights = np.linalg.solve(
        D @ D.T + 0.3 * np.mean(cdist(query[:, 1:], points[:, 1:]) ** 2) * np.eye(k), np.ones(k)
    )
    found = predict(points, query, np.array([[*range(k), -1]]), 0.3)
    assert found[0] == pytest.approx(weights @ points / weights.sum())


@given(SEEDS, st.integers(5, 40), st.integers(2, 30), st.sampled_from([0, 0.1, 0.7]), st.booleans())
def test_scores_are_the_gaussian_formula_on_the_present_columns(seed, n, width, share, leave_out):
    rng = np.random.default_rng(seed)
    R, row_weights = correlated_views(rng, n, [width]), rng.uniform(0.5, 1, n) / n
    precision, holed = Precision.fit(R, row_weights, 0.01), R.copy()
    holed[:, 1:][rng.random((n, width - 1)) < share] = np.nan
    scores = precision.score(holed, row_weights if leave_out else None)
    for i, (row, has) in enumerate(zip(R, ~np.isnan(holed), strict=True)):
        weights = np.where(np.arange(n) == i, 0, row_weights) if leave_out else row_weights
        C = (R.T * weights) @ R + precision.ridge * np.eye(width)
        P = np.linalg.inv(C[np.ix_(has, has)])
        assert scores.mahalanobis[i] == pytest.approx(row[has] @ P @ row[has] / has.sum())
        assert scores.deviations[i, has] == pytest.approx(P @ row[has] / np.sqrt(np.diag(P)))
        if not leave_out:
            assert scores.conditional_means[i, ~has] == pytest.approx(
                C[np.ix_(~has, has)] @ P @ row[has]
            )
            assert scores.conditional_means[i, has] == pytest.approx(
                row[has] - P @ row[has] / np.diag(P)
            )


def test_a_training_row_is_scaled_by_the_other_rows(rng):
    X, modes = rng.uniform(size=(30, 4)) * [1, 10, 1e-3, 5], np.zeros(30, int)
    found = Scaling.fit(X, 4, [np.arange(4)]).leave_one_out(X, modes)
    for i in range(30):
        others = np.delete(X, i, axis=0)
        assert found[i] == pytest.approx((X[i] - X.mean(axis=0)) / others.std(axis=0))


def test_a_views_link_residual_is_that_of_a_ridge_regression_without_the_row(rng):
    X, views, row_weights = (
        correlated_views(rng, 40, [9]),
        np.split(np.arange(9), 3),
        np.full(40, 1 / 40),
    )
    found = Links.fit(X, row_weights, views)._residuals(X, views, row_weights)
    (values, residuals), others = found[0], np.hstack([components for components, _ in found[1:]])
    ridge = Ridge(40 * (0.05 + 0.3 * 9 / 40), fit_intercept=False)
    for i in range(40):
        ridge.fit(np.delete(others, i, axis=0), np.delete(values, i, axis=0))
        assert residuals[i] == pytest.approx(values[i] - ridge.predict(others[[i]])[0])


def test_few_rows_of_many_columns_have_no_states_by_chance(rng):
    noise = rng.exponential(size=(21, 5000)) * rng.integers(2, size=(21, 5000))
    assert len(Gaps.fit(noise / noise.std(axis=0)).columns) == 0
