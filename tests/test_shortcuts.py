"""The shortcuts for many rows and for many columns, against fits that take none."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import literal_mssvdd as literal
from commonspace import MSSVDD
from commonspace.core.axes import principal_axes
from commonspace.oneclass import problem
from commonspace.oneclass.regularizers import OMEGAS
from commonspace.solvers.subspace import layout, screening
from commonspace.solvers.subspace import training as subspace
from conftest import correlated_views

WIDTHS = [5, 4, 6]


@pytest.fixture
def verdicts(monkeypatch):
    """Whether each screened step was accepted."""
    seen, solve = [], screening._Near.solve
    monkeypatch.setattr(screening._Near, "solve", lambda self: seen.append(solve(self)) or seen[-1])
    return seen


def assert_screening_changes_nothing(model, X):
    scores, weights, history = (
        model.fit(X).view_scores(X),
        model.dual_coef_,
        model.objective_history_,
    )
    with pytest.MonkeyPatch.context() as patch:
        for module in layout, problem:
            patch.setattr(module, "FEW_POINTS", 10**6)
        assert model.fit(X).view_scores(X) == pytest.approx(scores, abs=1e-6, nan_ok=True)
    assert model.dual_coef_ == pytest.approx(weights, abs=1e-6)
    steps = min(len(history), model.n_iter_)
    assert model.objective_history_[:steps] == pytest.approx(history[:steps])


@pytest.mark.parametrize("regularizer", sorted(set(OMEGAS) - {"omega4"}))
def test_screened_steps_give_what_whole_ones_give(rng, verdicts, regularizer):
    X = correlated_views(rng, 1200, WIDTHS).round(1)[rng.integers(1200, size=2000)]
    X[::5, :5] = np.nan
    beta = 1e-3 if regularizer == "omega1" else 1
    model = MSSVDD(WIDTHS, 3, regularizer=regularizer, beta=beta, eta=1e-3, max_iter=60)
    assert_screening_changes_nothing(model, X)
    assert verdicts.count(True) > 30 and False in verdicts


@pytest.mark.parametrize(
    "setting",
    [{}, {"C": 0.5}, {"nu": 0.9}, {"nu": 1.0}, {"variant": "npt", "sigma": 30, "max_iter": 9}],
    ids=str,
)
def test_the_defaults_are_screened_throughout(rng, verdicts, setting):
    model = MSSVDD(WIDTHS, 3, **setting)
    assert_screening_changes_nothing(model, correlated_views(rng, 800, WIDTHS))
    assert len(verdicts) > model.n_iter_ / 2 and np.mean(verdicts) > 0.7


def test_a_large_fit_projects_its_start_once(rng, monkeypatch):
    calls = []
    for module in subspace, screening:
        monkeypatch.setattr(module, "project", lambda *args: calls.append(layout.project(*args)))
    MSSVDD(WIDTHS, 3, regularizer="omega4", max_iter=4).fit(correlated_views(rng, 800, WIDTHS))
    assert len(calls) == 1 + 4


def test_a_view_that_is_wholly_inside_can_be_screened_away(rng, verdicts):
    X = correlated_views(rng, 900, WIDTHS) * np.repeat([1e-3, 1, 1], WIDTHS)
    X -= X.mean(axis=0)
    model = MSSVDD(WIDTHS, 2, regularizer="omega2", beta=1, eta=1e-5, standardize=False)
    assert_screening_changes_nothing(model, X)
    assert not model.dual_coef_[:, 0].any() and verdicts.count(True) > 50


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 6))
def test_stand_ins_keep_the_weight_the_mean_and_the_scatter(seed, n, width):
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.integers(-6, 7, width)
    rows, weights = correlated_views(rng, n, [width]), rng.random(n)
    few, shares = screening.stand_ins(rows * units, weights)
    a, b = (np.column_stack([np.ones(len(part)), part]) for part in (rows, few / units))
    assert len(few) <= width + 1
    assert b.T * shares @ b == pytest.approx(a.T * weights @ a, abs=1e-9)


@pytest.mark.parametrize("regularizer", OMEGAS)
def test_wide_views_agree_with_the_literal_form(rng, regularizer):
    train, test = np.split(correlated_views(rng, 30, [300, 6]), [24])
    shared = {
        "C": 0.07,
        "regularizer": regularizer,
        "beta": 0.3,
        "variant": "linear",
        "max_iter": 3,
    }
    expected = literal.view_scores(np.hsplit(train, [300]), np.hsplit(test, [300]), d=3, **shared)
    model = MSSVDD([300, 6], 3, boundary="sphere", **shared).fit(train)
    assert model.view_scores(test) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("variant", ["kernel", "npt"])
@pytest.mark.parametrize("regularizer", sorted(set(OMEGAS) - {"omega1", "omega4"}))
@pytest.mark.parametrize(("beta", "sigma"), [(0.1, 2.0), (1e4, 2.0), (10, 20.0)])
def test_carried_points_stay_where_projecting_puts_them(
    rng, monkeypatch, variant, regularizer, beta, sigma
):
    errors, solve = [], subspace.DirectSVDD.solve

    def checked(svdd, Y_is_current):
        points, state, *_ = svdd.stage
        if Y_is_current:
            for rows, own, columns in map(points.view, range(2)):
                gap = state.Y[:, own] - state.Q[:, columns] @ rows.T
                errors.append(np.abs(gap).max() / np.linalg.norm(rows, axis=1).max())
        return solve(svdd, Y_is_current)

    monkeypatch.setattr(subspace.DirectSVDD, "solve", checked)
    monkeypatch.setattr(subspace, "_alternate_compiled", subspace._alternate)
    model = MSSVDD([6, 7], 5, regularizer=regularizer, beta=beta, variant=variant, sigma=sigma)
    model.fit(correlated_views(rng, 90, [6, 7]))
    carried = errors[2:]  # The first solve is on the projected start of both views.
    assert len(carried) > 20 and max(carried) < 1e-11


@pytest.mark.parametrize("variant", ["kernel", "npt"])
@pytest.mark.parametrize("regularizer", ["omega0", "omega3", "omega5"])
def test_carried_steps_agree_with_the_literal_form(rng, variant, regularizer):
    train, test = np.split(correlated_views(rng, 70, [6, 7]), [60])
    shared = {"C": 0.07, "regularizer": regularizer, "beta": 0.3, "variant": variant, "max_iter": 5}
    expected = literal.view_scores(np.hsplit(train, [6]), np.hsplit(test, [6]), d=3, **shared)
    model = MSSVDD([6, 7], 3, boundary="sphere", **shared).fit(train)
    assert model.view_scores(test) == pytest.approx(expected, abs=1e-6)


def test_wide_views_give_more_components_than_they_have_rows(rng):
    [Q] = MSSVDD(None, 30).fit(correlated_views(rng, 12, [300])).components_
    assert pytest.approx(np.eye(30), abs=1e-9) == Q @ Q.T


@pytest.mark.parametrize("weakest", [0.1, 1e-6])
def test_the_axes_of_wide_rows_are_orthonormal_however_weak(rng, weakest):
    directions = np.linalg.qr(rng.normal(size=(300, 5)))[0].T
    rows = rng.normal(size=(20, 5)) * np.geomspace(1, weakest, 5) @ directions
    axes = principal_axes(rows, rng.integers(1, 4, 20).astype(float))
    assert axes @ axes.T == pytest.approx(np.eye(5), abs=1e-9)
    assert axes.T @ axes == pytest.approx(directions.T @ directions, abs=1e-7)
