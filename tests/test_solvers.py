import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

import literal_mssvdd as literal
from commonspace import SVDD
from commonspace.oneclass.regularizers import OMEGAS
from commonspace.solvers.simd.lanes import padded
from commonspace.solvers.simd.linalg import add_product
from commonspace.solvers.sphere import explicit as sphere
from commonspace.solvers.sphere import smo
from commonspace.solvers.subspace import gradient, layout
from commonspace.solvers.subspace.orthonormal import orthonormalise

SHAPES = {
    "generic": lambda rng, n, d: rng.normal(size=(n, d)),
    "equal rows": lambda rng, n, d: rng.normal(size=(n // 3 + 1, d))[
        rng.integers(n // 3 + 1, size=n)
    ],
    "one point": lambda rng, n, d: np.tile(rng.normal(size=d), (n, 1)),
    "on a sphere": lambda rng, n, d: (
        (x := rng.normal(size=(n, d))) / np.linalg.norm(x, axis=1)[:, None]
    ),
    "low rank": lambda rng, n, d: (
        rng.normal(size=(n, d // 2 + 1)) @ rng.normal(size=(d // 2 + 1, d))
    ),
    "lattice": lambda rng, n, d: rng.integers(2, size=(n, d)).astype(float),
    "simplex": lambda rng, n, d: np.eye(n),
    "heavy tails": lambda rng, n, d: rng.standard_t(2, size=(n, d)),
}


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, d = draw(st.integers(1, 60)), draw(st.integers(1, 12))
    points = SHAPES[draw(st.sampled_from(sorted(SHAPES)))](rng, n, d)
    return points, max(1 / n, draw(st.sampled_from([0.01, 0.05, 0.1, 0.13, 0.25, 0.5, 1.0, 3.0])))


def dual_value(points, alpha):
    return alpha @ ((points - alpha @ points) ** 2).sum(axis=1)


def assert_optimal(distances, alpha, bounds, tolerance):
    """The optimality conditions, which no other solver is needed to check."""
    assert alpha.sum() == pytest.approx(1, abs=1e-9)
    assert (alpha >= 0).all() and (alpha <= bounds * (1 + 1e-12)).all()
    inside = distances[alpha < bounds * (1 - 1e-12)]
    assert inside.max(initial=0) <= distances[alpha > 0].min() + tolerance


@settings(max_examples=300)
@given(problems(), st.sampled_from([1e-8, 1.0, 1e8]))
def test_active_set_agrees_with_clarabel(problem, unit):
    points, C = problem
    found = sphere.smallest_sphere(points * unit, np.full(len(points), C), None)
    alpha, scale = literal.svdd(points.T, C), max(np.ptp(points), 1)
    assert found.centre / unit == pytest.approx(alpha @ points, abs=1e-6 * scale)
    assert dual_value(points, found.weights) == pytest.approx(
        dual_value(points, alpha), abs=1e-9 * scale**2
    )
    distances = ((points - found.centre / unit) ** 2).sum(axis=1)
    assert_optimal(distances, found.weights, C, 1e-9 * scale**2)


@given(problems(), st.sampled_from([0.01, 0.7, 3.0, 100.0]))
def test_kernel_solver_agrees_with_clarabel(problem, sigma):
    points, C = problem
    model = SVDD(C=C, kernel="rbf", sigma=sigma, standardize=False).fit(points)
    K = np.exp(-cdist(points, points, "sqeuclidean") / (2 * sigma**2))
    values, vectors = np.linalg.eigh(K)
    alpha = literal.svdd((vectors * np.sqrt(values.clip(0))).T, C)
    assert -model.score_samples(points) == pytest.approx(
        1 - 2 * K @ alpha + alpha @ K @ alpha, abs=1e-6
    )


@pytest.mark.parametrize("shape", sorted(set(SHAPES) - {"simplex"}))
@pytest.mark.parametrize("nu", [0.001, 0.1, 0.9, 1.0])
def test_many_points_reach_the_optimum(rng, shape, nu):
    points = SHAPES[shape](rng, 20_000, 7)
    bounds = np.full(len(points), 1 / (nu * len(points)))
    found = sphere.smallest_sphere(points, bounds, None)
    distances = ((points - found.centre) ** 2).sum(axis=1)
    assert_optimal(distances, found.weights, bounds, 1e-8 * found.squared_radius + 1e-20)


@pytest.mark.parametrize("sigma", [0.05, 0.5, 5.0])
def test_kernel_solver_is_exact_when_its_cache_and_blocks_overflow(rng, monkeypatch, sigma):
    monkeypatch.setattr(smo, "_CACHED_VALUES", 20 * 600)
    monkeypatch.setattr(smo, "_LARGEST_BLOCK", 200)
    points = rng.normal(size=(600, 3))
    model = SVDD(kernel="rbf", sigma=sigma).fit(points)
    assert_optimal(-model.score_samples(points), model.dual_coef_, 1 / 60, 1e-7)


def test_stopping_short_warns(rng, monkeypatch):
    monkeypatch.setattr(sphere, "pivot", lambda *_: False)
    with pytest.warns(ConvergenceWarning, match="stopped short"):
        SVDD().fit(rng.normal(size=(20, 2)))


@pytest.mark.parametrize("orthogonal", [False, True])
@pytest.mark.parametrize("name", OMEGAS)
def test_gradient_agrees_with_finite_differences(rng, name, orthogonal):
    n, widths, d, beta, C = 11, (5, 4, 6), 3, 0.7, 0.06
    Xs = [rng.normal(size=(n, w)) + 1 for w in widths]
    Xs = [X @ np.linalg.svd(X)[2].T for X in Xs] if orthogonal else Xs
    Qs = [rng.normal(size=(d, w)) for w in widths]
    alphas = np.split(literal.svdd(rng.normal(size=(4, 3 * n)), C), 3)
    lambdas = [np.where(a < C, a, 0) for a in alphas]

    def objective(Qs):
        Ys = [Q @ X.T for Q, X in zip(Qs, Xs, strict=True)]
        Y, alpha = np.hstack(Ys), np.concatenate(alphas)
        spread = (Y**2).sum(axis=0) @ alpha - ((Y @ alpha) ** 2).sum()
        return spread + beta * literal.omega(name, Ys, alphas, lambdas)

    pairs = np.repeat(np.arange(n)[:, None], 3, axis=1)
    ones = np.ones(n)
    points = layout.Points.pack(Xs, [ones] * 3, [1.0] * 3, pairs, ones, orthogonal=orthogonal)
    state = layout.State.allocate(points, Qs)
    layout.project(points, state)
    alpha = np.concatenate([np.pad(a, (0, padded(n) - n)) for a in alphas])
    value = gradient.differentiate(
        points, state, alpha, C * points.counts, state.Y @ alpha, OMEGAS[name], beta
    )
    assert value == pytest.approx(objective(Qs))
    for m, Q in enumerate(Qs):
        for c, j in np.ndindex(Q.shape):
            nudged = [[Q.copy() for Q in Qs] for _ in range(2)]
            nudged[0][m][c, j] += 1e-5
            nudged[1][m][c, j] -= 1e-5
            slope = (objective(nudged[0]) - objective(nudged[1])) / 2e-5
            assert 2 * state.G[c, points.columns[m] + j] == pytest.approx(slope, abs=1e-6)


@given(st.integers(1, 11), st.integers(1, 600), st.integers(1, 20))
def test_tiled_product_is_the_matrix_product(rows, inner, vectors):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(rows, inner)), rng.normal(size=(inner, 8 * vectors))
    terms, out = np.flatnonzero(rng.random(inner) < 0.7), np.ones((rows, 8 * vectors))
    add_product(out, A, B, terms.astype(np.uint64))
    assert out == pytest.approx(1 + A[:, terms] @ B[terms])


def test_orthonormalising_survives_dependent_rows(rng):
    Q = np.zeros((4, 8))
    Q[0, :5] = rng.normal(size=5)
    Q[1], Q[3, :5] = 3 * Q[0], Q[0, :5] + 1e-9 * rng.normal(size=5)
    orthonormalise(Q, Q[:, :0], np.zeros(4), np.zeros((1, 4)), np.arange(4, dtype=np.uint64))
    assert pytest.approx(np.eye(4), abs=1e-12) == Q @ Q.T
    assert not Q[:, 5:].any()
