"""The default boundary of `MSSVDD` and `SSVDD`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from commonspace import MSSVDD, SSVDD
from commonspace.core import kernels
from commonspace.core.estimator import read_training
from commonspace.oneclass.boundary import Ellipsoids
from commonspace.oneclass.problem import Problem
from commonspace.oneclass.regularizers import OMEGAS
from commonspace.studies.fair.baselines import KernelMahalanobis, Neighbours
from conftest import correlated_views

VARIANTS = ["linear", "kernel", "npt"]
WIDTHS = [5, 4, 6]


def dense_distance(features, row, Q, ridge):
    """The formula, with explicit inverses."""
    z, centred = row - features.mean(axis=0), features - features.mean(axis=0)
    S = centred.T @ centred
    whole = z @ np.linalg.inv(S + ridge * np.eye(len(S))) @ z
    return whole + 0.5 * (Q @ z) @ np.linalg.inv(Q @ S @ Q.T + ridge * np.eye(len(Q))) @ (Q @ z)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(9, 30), st.integers(3, 40), st.booleans())
def test_distances_are_the_formula_and_training_rows_are_really_left_out(seed, n, width, scale):
    train, test = np.split(correlated_views(np.random.default_rng(seed), n + 5, [width]), [n])
    train = np.vstack([train, train[:1]])
    model = SSVDD(2, standardize=scale, regularizer="psi1", max_iter=3).fit(train)
    [Q], [view_map], [ellipsoid] = model.components_, model.maps_, model.ellipsoids_
    F = view_map(train)
    if not scale:  # Then Q may leave the span of the centred rows, where only the ridge acts.
        Q = Q @ np.linalg.pinv(F - F.mean(axis=0), 1e-9) @ (F - F.mean(axis=0))
    ridge = 0.01 * len(F) * F.var(axis=0).sum()
    others = [np.any(row != F, axis=1) for row in F]
    left_out = [dense_distance(F[kept], row, Q, ridge) for row, kept in zip(F, others, strict=True)]
    unit = np.quantile(left_out, 0.9, method="weibull")
    expected = [dense_distance(F, row, Q, ridge) / unit for row in view_map(test)]
    assert ellipsoid.unit == pytest.approx(unit)
    assert -model.score_samples(test) == pytest.approx(expected)
    assert model.radius_ == pytest.approx(1)


def test_a_kernels_distances_are_those_of_its_whole_feature_space(rng):
    X = correlated_views(rng, 40, [3])
    model = SSVDD(2, variant="npt", sigma=2.0, standardize=False).fit(X[:30])
    values, vectors = np.linalg.eigh(np.exp(-cdist(X, X, "sqeuclidean") / 8))
    F = vectors * np.sqrt(values.clip(0))  # Features that span the test rows too.
    centred = F[:30] - F[:30].mean(axis=0)
    Q = np.linalg.lstsq(centred, model.transform(X[:30]), rcond=1e-7)[0].T
    [ellipsoid], plain = model.ellipsoids_, ((X[30:] - X[:30].mean(axis=0)) ** 2).sum(axis=1)
    expected = [dense_distance(F[:30], row, Q, 0.01 * np.sum(centred**2)) for row in F[30:]]
    expected = (expected + ellipsoid.spread.plain_weight * plain) / ellipsoid.unit
    assert -model.score_samples(X[30:]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("decision", ["and", "or", "majority", 1])
def test_unseen_targets_are_rejected_at_the_rate_nu(variant, decision):
    rates = []
    for seed in range(8):
        X = correlated_views(np.random.default_rng(seed), 620, WIDTHS)
        X[:120:7, 5:9] = np.nan
        model = MSSVDD(WIDTHS, variant=variant, decision=decision).fit(X[:120])
        rates.append(np.mean(model.predict(X[120:]) < 0))
    assert 0.06 < np.mean(rates) < 0.15


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("regularizer", OMEGAS)
@pytest.mark.parametrize("standardize", [True, False])
def test_far_rows_and_a_jumping_constant_are_rejected(rng, variant, regularizer, standardize):
    X = correlated_views(rng, 80, WIDTHS)
    X[:, 6] = 3.0
    model = MSSVDD(WIDTHS, variant=variant, regularizer=regularizer, standardize=standardize).fit(X)
    assert (model.view_scores(X + 1000 * X.std(axis=0) * rng.choice([-1, 1], X.shape)) < 0).all()
    X[:, 6] = 1e9
    assert (model.view_scores(X)[:, 1] < 0).all()


@pytest.mark.parametrize("sigma", [1e-3, "scale", 1e3])
def test_a_far_row_is_rejected_whatever_the_kernel_and_its_map(rng, sigma, monkeypatch):
    monkeypatch.setattr(kernels.ViewMap.fit.__func__, "__defaults__", (100,))
    for n in 60, 700:
        X = rng.standard_t(2, size=(n + 1000, 4))
        model = SSVDD(variant="npt", sigma=sigma).fit(X[:n])
        assert (model.predict(X[:50] + 1000 * X.std(axis=0)) < 0).all()
        assert np.mean(model.predict(X[n:]) < 0) < 0.2


@pytest.mark.parametrize("variant", VARIANTS)
def test_rows_off_the_plane_in_which_targets_vary_are_rejected(rng, variant):
    basis = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    targets = rng.normal(size=(120, 2)) @ basis[:2] + 0.02 * rng.normal(size=(120, 8))
    others = 0.3 * rng.normal(size=(60, 2)) @ basis[:2] + rng.normal(size=(60, 6)) @ basis[2:]
    model = SSVDD(2, variant=variant).fit(targets[:80])
    assert np.mean(model.predict(others) < 0) > 0.95
    scores = model.decision_function(np.vstack([targets[80:], others]))
    assert roc_auc_score(np.arange(100) < 40, scores) > 0.98


def test_a_view_that_never_varies_rejects_any_move(rng):
    X = np.hstack([rng.normal(size=(60, 3)), np.full((60, 2), 0.1)])
    for standardize in True, False:
        model = MSSVDD([3, 2], standardize=standardize).fit(X)
        assert (model.view_scores(X)[:, 1] >= 0).all()
        assert (model.view_scores(X + 1e-3)[:, 1] < 0).all()


def test_both_boundaries_rest_on_one_fit_and_scores_keep_their_meaning(rng):
    X = correlated_views(rng, 90, WIDTHS)
    model = MSSVDD(WIDTHS, nu=0.3, decision="and", standardize=True).fit(X)
    sphere = MSSVDD(WIDTHS, nu=0.3, boundary="sphere").fit(X)
    assert np.array_equal(model.transform(X), sphere.transform(X))
    assert model.offset_ == pytest.approx(-(model.radius_**2))
    assert model.view_scores(X).min(axis=1) == pytest.approx(model.score_samples(X) - model.offset_)
    blocks = read_training(probe := MSSVDD(WIDTHS), X, WIDTHS)
    shaping = {"variant": "linear", "kernel": None, "sigma": 1.0, "standardize": True}
    left_out = Ellipsoids.around(
        Problem(blocks, probe.views_, **shaping), model.components_
    ).left_out
    assert np.mean(left_out.max(axis=1) > model.radius_**2) == pytest.approx(0.3, abs=0.012)


@pytest.mark.parametrize(
    "model",
    [
        Neighbours(),
        Neighbours("lof", 15),
        KernelMahalanobis(WIDTHS),
        KernelMahalanobis(WIDTHS, None),
    ],
    ids=str,
)
def test_the_fair_baselines_reject_unseen_targets_at_the_rate_nu(rng, model):
    X = correlated_views(rng, 2400, WIDTHS)
    model.fit(np.vstack([X[:400], X[:400]]))
    assert np.mean(model.predict(X[400:]) < 0) == pytest.approx(0.1, abs=0.04)
    assert (model.predict(X[:20] + 100) < 0).all()
