import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.svm import OneClassSVM

from commonspace import MSSVDD, SSVDD, SVDD
from commonspace.core.rbf import rbf_by_differences, rbf_by_products


@pytest.mark.parametrize(("n", "nu"), [(60, 0.13), (400, 0.333), (3000, 0.1001)])
def test_rbf_svdd_is_the_one_class_svm(rng, n, nu):
    X, new = rng.normal(size=(n, 4)), 2 * rng.normal(size=(200, 4))
    ours = SVDD(nu=nu, kernel="rbf", sigma=2.0, standardize=False).fit(X)
    theirs = OneClassSVM(nu=nu, gamma=1 / 8, tol=1e-9).fit(X)
    expected = 2 * theirs.decision_function(new) / (nu * n)
    assert ours.decision_function(new) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", [SVDD(), SSVDD(2, regularizer="psi1"), SSVDD(), MSSVDD()])
@pytest.mark.parametrize("shift", [0.0, 1e8])
def test_three_points_on_a_line_have_radius_one(model, shift):
    X = np.array([[1.0, 0], [-1, 0], [0, 0]]) + shift
    model.set_params(C=1, standardize=False)
    assert model.fit(X).radius_ == pytest.approx(1, abs=1e-6)
    assert (model.predict(X) == 1).all()


def test_without_free_points_the_boundary_is_midway():
    X = np.array([[-3.0], [3], [-1], [1], [0]])
    assert SVDD(C=0.5, standardize=False).fit(X).radius_ ** 2 == pytest.approx((9 + 1) / 2)


def test_equal_rows_share_their_weight():
    X = np.array([[-1.0], [-1], [-1], [-1], [0], [1]])
    model = SVDD(C=1, standardize=False).fit(X)
    assert model.dual_coef_ == pytest.approx([1 / 8] * 4 + [0, 1 / 2])
    assert model.center_ == pytest.approx([0])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_equal_rows_alone_accept_only_themselves(kernel):
    model = SVDD(kernel=kernel).fit(np.full((10, 2), 0.1))
    assert model.predict([[0.1, 0.1], [0.1, 0.2]]).tolist() == [1, -1]


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_at_most_nu_of_the_training_rows_are_outside(rng, kernel):
    X = rng.normal(size=(500, 3))
    assert 0.15 <= np.mean(SVDD(nu=0.2, kernel=kernel).fit_predict(X) == -1) <= 0.2


@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian", "poly", "cosine"])
def test_the_reference_solver_gives_the_same_scores(rng, kernel):
    X = rng.normal(size=(50, 3))
    fast, slow = (SVDD(nu=0.23, kernel=kernel, solver=s).fit(X) for s in ("auto", "cvxpy"))
    assert fast.decision_function(X) == pytest.approx(slow.decision_function(X), abs=1e-6)


@pytest.mark.parametrize("kernel", sorted(kernel_metrics()))
def test_every_scikit_learn_kernel_works(rng, kernel):
    X = rng.random((40, 6))
    for model in SVDD(), MSSVDD([3, 3], variant="npt"):
        labels = model.set_params(kernel=kernel, standardize=False).fit_predict(X)
        assert np.mean(labels == 1) >= 0.8


def test_a_callable_kernel_takes_two_matrices(rng):
    X = rng.normal(size=(40, 3))
    expected = SVDD().fit(X).decision_function(X)
    model = SVDD(kernel=lambda A, B: A @ B.T).fit(X)
    assert model.decision_function(X) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(ValueError, match="two matrices of rows"):
        SVDD(kernel=lambda A, B: 1.0).fit(X)


@pytest.mark.parametrize("width", [3, 300])
@pytest.mark.parametrize("offset", [0.0, 1e8])
@pytest.mark.parametrize("form", [rbf_by_differences, rbf_by_products])
def test_both_forms_of_the_rbf_kernel_keep_their_digits(rng, form, width, offset):
    rows, points = np.split(rng.normal(size=(20, width)) + offset, [9])
    expected = np.exp(-cdist(rows, points, "sqeuclidean") / width)
    assert form(1 / width, points)(rows) == pytest.approx(expected, abs=1e-13)


def test_rows_of_one_length_converge_to_the_smallest_sphere(rng):
    """Weak duality bounds the least squared radius from below by the weights' own objective."""
    X = rng.normal(size=(3500, 13))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    model = SVDD(kernel="rbf", sigma=1.0, standardize=False).fit(X)
    K, alpha = np.exp(X @ X.T - 1), model.dual_coef_
    distances, squared_radius = 1 - 2 * K @ alpha + alpha @ K @ alpha, -model.offset_
    primal = squared_radius + np.maximum(distances - squared_radius, 0).sum() / (0.1 * len(X))
    assert np.count_nonzero(alpha) > 2048
    assert 0 <= primal - (1 - alpha @ K @ alpha) < 5e-5 * squared_radius
