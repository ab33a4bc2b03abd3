import numpy as np
import pytest

import literal_mssvdd as literal
from commonspace import MSSVDD, SSVDD
from commonspace.core import kernels
from commonspace.oneclass import problem
from commonspace.oneclass.regularizers import OMEGAS
from commonspace.solvers.subspace import layout
from commonspace.solvers.subspace import training as subspace
from conftest import correlated_views

VARIANTS = ["linear", "kernel", "npt"]
WIDTHS = [5, 4, 6]


@pytest.fixture
def X(rng):
    return correlated_views(rng, 40, WIDTHS)


def views_of(X):
    return np.hsplit(X, np.cumsum(WIDTHS)[:-1])


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("regularizer", OMEGAS)
def test_agrees_with_the_literal_form(X, regularizer, variant):
    train, test = X[[*range(28), 0, 0, 5]], X[28:]
    shared = {"C": 0.07, "regularizer": regularizer, "beta": 0.3, "variant": variant, "max_iter": 3}
    expected = literal.view_scores(views_of(train), views_of(test), d=3, **shared)
    model = MSSVDD(WIDTHS, 3, boundary="sphere", **shared).fit(train)
    assert model.view_scores(test) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_reference_solver_gives_the_same_scores(X, variant):
    model = MSSVDD(WIDTHS, 3, regularizer="omega6", beta=1, variant=variant, max_iter=3)
    expected = model.fit(X).view_scores(X)
    assert model.set_params(solver="cvxpy").fit(X).view_scores(X) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("regularizer", ["omega1", "omega3", "omega4"])
def test_many_points_give_what_the_plain_solver_gives(rng, monkeypatch, regularizer):
    X = correlated_views(rng, 3000, WIDTHS)
    model = MSSVDD(WIDTHS, 3, regularizer=regularizer, beta=1, max_iter=4)
    found = model.fit(X).view_scores(X)
    for module in layout, problem:
        monkeypatch.setattr(module, "FEW_POINTS", 10**6)
    assert model.fit(X).view_scores(X) == pytest.approx(found, abs=1e-6)


@pytest.mark.parametrize("k", range(4))
def test_ssvdd_is_the_case_of_one_view(X, k):
    single = SSVDD(3, regularizer=f"psi{k + 1}", beta=0.5).fit(X)
    general = MSSVDD(None, 3, regularizer=f"omega{k}", beta=0.5).fit(X)
    assert np.array_equal(single.decision_function(X), general.decision_function(X))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("regularizer", OMEGAS)
def test_row_order_does_not_matter(rng, X, regularizer, variant):
    X = np.vstack([X, X[:7]]).round(0)
    model = MSSVDD(WIDTHS, 3, regularizer=regularizer, beta=10, variant=variant)
    order = rng.permutation(len(X))
    scores, weights = model.fit(X).view_scores(X), model.dual_coef_
    assert np.array_equal(model.fit(X[order]).view_scores(X), scores)
    assert np.array_equal(model.dual_coef_, weights[order])


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("regularizer", OMEGAS)
def test_view_order_and_units_do_not_matter(X, regularizer, variant):
    model = MSSVDD(WIDTHS, 3, regularizer=regularizer, beta=0.3, variant=variant, max_iter=3)
    expected = model.fit(X).view_scores(X)
    rescaled = X * np.logspace(-6, 6, X.shape[1]) + 32 * (np.arange(X.shape[1]) == 7)
    assert model.fit(rescaled).view_scores(rescaled) == pytest.approx(expected, abs=1e-6)
    reordered = np.hstack(views_of(X)[::-1])
    model.set_params(views=WIDTHS[::-1]).fit(reordered)
    assert model.view_scores(reordered)[:, ::-1] == pytest.approx(expected, abs=1e-6)


def assert_defaults_settle(data):
    def labels(X, widths):
        return MSSVDD(widths).fit(X[data.is_target]).predict(X)

    widths = list(data.views.values())
    expected = labels(data.X, widths)
    varying = np.ptp(data.X[data.is_target], axis=0) > 0
    units = np.where(varying, np.linspace(0.3, 70, sum(widths)), 1)
    assert np.array_equal(labels(data.X * units, widths), expected)
    reordered = np.hstack([data.view(name) for name in reversed(data.views)])
    assert np.array_equal(labels(reordered, widths[::-1]), expected)


def test_default_predictions_survive_reordering_and_units(cancer):
    assert_defaults_settle(cancer)


@pytest.mark.parametrize("name", ["robot", "spectf", "ionosphere", "handwritten"])
def test_default_predictions_survive_them_on_the_benchmarks(benchmark_set, name):
    assert_defaults_settle(benchmark_set(name))


@pytest.mark.parametrize("max_iter", [200, 201])
def test_ending_early_gives_what_every_step_would(X, max_iter, monkeypatch):
    model = MSSVDD(WIDTHS, 1, max_iter=max_iter).fit(X)
    assert model.n_iter_ == len(model.objective_history_) < max_iter
    expected = model.transform(X)
    monkeypatch.setattr(layout, "FEW_POINTS", 0)  # The loop now runs as plain Python.
    monkeypatch.setattr(subspace, "_has_returned", lambda *_: False)
    assert model.fit(X).n_iter_ == max_iter
    assert model.transform(X) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("variant", VARIANTS)
def test_fitted_attributes_describe_the_model(X, variant):
    model = MSSVDD(WIDTHS, 2, variant=variant, boundary="sphere").fit(X)
    for Q in model.components_:
        assert pytest.approx(np.eye(2)) == Q @ Q.T
    Y = model.transform(X).reshape(len(X), 3, 2)
    assert np.einsum("im,imc->c", model.dual_coef_, Y) == pytest.approx(model.center_)
    distances = ((Y - model.center_) ** 2).sum(axis=2)
    assert model.view_scores(X) == pytest.approx(model.radius_**2 - distances)


@pytest.mark.parametrize(
    ("decision", "rule"),
    [
        ("and", lambda inside, has: inside.sum(1) == has.sum(1)),
        ("or", lambda inside, has: inside.any(1)),
        ("majority", lambda inside, has: 2 * inside.sum(1) > has.sum(1)),
        (0, lambda inside, has: inside[:, 0]),
        ("a", lambda inside, has: inside[:, 0]),
    ],
)
def test_a_row_is_judged_on_the_views_it_has(rng, X, decision, rule):
    views = {"a": range(5), "b": range(5, 9), "c": range(9, 15)}
    model = MSSVDD(views, 2, nu=0.5, decision=decision).fit(X)
    has = np.column_stack([np.ones(len(X), bool), rng.random((len(X), 2)) < 0.6])
    inside = (model.view_scores(X) >= 0) & has
    partial = np.where(np.repeat(has, WIDTHS, axis=1), X, np.nan)
    assert np.array_equal(model.predict(partial) == 1, rule(inside, has))
    assert np.array_equal(np.isnan(model.view_scores(partial)), ~has)


@pytest.mark.parametrize("variant", VARIANTS)
def test_training_rows_may_lack_views(X, variant):
    """Each view on rows of its own is the same problem, unless the regularizer pairs rows."""
    apart = np.full((3 * len(X), X.shape[1]), np.nan)
    for m, columns in enumerate(views_of(np.arange(X.shape[1]))):
        apart[m::3, columns] = X[:, columns]
    # The ellipsoids' radius depends on which views a row has, unless one view decides.
    for shared in {"boundary": "sphere"}, {"decision": 1}:
        expected = MSSVDD(WIDTHS, 2, regularizer="omega1", variant=variant, **shared).fit(X)
        model = MSSVDD(WIDTHS, 2, regularizer="omega4", variant=variant, **shared).fit(apart)
        assert model.view_scores(X) == pytest.approx(expected.view_scores(X), abs=1e-6)


def test_a_wide_kernel_does_not_drive_the_views_apart(X):
    model = MSSVDD(WIDTHS, 2, regularizer="omega0", variant="kernel", sigma=100).fit(X)
    Y = model.transform(X).reshape(len(X), 3, 2)
    assert np.ptp(Y.mean(axis=0), axis=0).max() < Y.std(axis=0).min()


@pytest.mark.parametrize("variant", ["kernel", "npt"])
@pytest.mark.parametrize(("boundary", "error"), [("sphere", 1e-3), ("ellipsoid", 1e-2)])
def test_a_nystroem_map_stands_in_for_the_exact_one(rng, variant, boundary, error, monkeypatch):
    X = correlated_views(rng, 400, [2, 2])
    model = MSSVDD([2, 2], 3, variant=variant, max_iter=3, boundary=boundary)
    exact = model.fit(X).view_scores(X)
    monkeypatch.setattr(kernels, "LANDMARKS", 150)
    monkeypatch.setattr(kernels.ViewMap.fit.__func__, "__defaults__", (100,))
    assert len(model.fit(X).maps_[0].kernel_map.landmarks) <= 150
    assert np.abs(model.view_scores(X) - exact).mean() < error


def test_components_beyond_the_rank_are_reproducible(X):
    X[:, 5:7] = 3.0
    scores = [MSSVDD(WIDTHS, 3).fit(X * unit).view_scores(X * unit) for unit in (1, 7.3)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-6)
