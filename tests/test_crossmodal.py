import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import CCA, PLSSVD
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import cosine_similarity

import literal_supcfa as literal
from commonspace import CFA, SupCFA
from commonspace.core.views import Blocks
from commonspace.crossmodal.features import Features, singular_pairs
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.study import Study
from commonspace.experiments.task import configured
from commonspace.solvers.classifier.margin_dual import solve_dual
from commonspace.solvers.classifier.squared_hinge import Objective
from commonspace.studies.crossmodal.baselines import ProjectedSVM
from commonspace.studies.crossmodal.task import CrossModal, mean_average_precision
from conftest import config_of

FORMS = [
    {},
    {"kernel": "rbf", "n_components": 8},
    {"loss": "published"},
    {"loss": "published", "kernel": "rbf", "n_components": 8, "C1": 0.1},
]


def labelled(n, widths, classes=3, seed=0, separation=2.0):
    rng, y = np.random.default_rng(seed), np.arange(n) % classes
    views = [
        separation * rng.normal(size=(classes, w))[y] + rng.normal(size=(n, w)) for w in widths
    ]
    return np.hstack(views), y


def up_to_sign(A):
    return A * np.sign(A[0])


@pytest.mark.parametrize("width", [6, 300])
def test_cfa_is_the_svd_of_the_cross_product(width):
    X, _ = labelled(80, [width, 4])
    theirs = np.hstack(PLSSVD(3).fit_transform(X[:, :width], X[:, width:])) * np.sqrt(80 / 79)
    assert up_to_sign(CFA([width, 4], 3).fit_transform(X)) == pytest.approx(up_to_sign(theirs))


def test_a_few_singular_pairs_are_those_of_the_full_svd(rng):
    Z = rng.normal(size=(150, 120))
    (U, V), (full_U, values, full_Vt) = singular_pairs(Z, 5), np.linalg.svd(Z)
    assert pytest.approx(np.diag(values[:5])) == U.T @ Z @ V
    assert pytest.approx(full_U[:, :5] @ full_Vt[:5]) == U @ V.T


def test_with_one_view_cfa_is_pca():
    X, _ = labelled(80, [6])
    ours = CFA(None, 3, standardize=False).fit_transform(X)
    assert up_to_sign(ours) == pytest.approx(up_to_sign(PCA(3).fit_transform(X)))


def test_kernel_cfa_is_cfa_on_the_kernel_components():
    X, _ = labelled(40, [3, 3])
    maps = [KernelPCA(kernel="rbf", gamma=1 / 8).fit_transform(view) for view in np.hsplit(X, 2)]
    theirs = CFA([m.shape[1] for m in maps], 3, standardize=False).fit_transform(np.hstack(maps))
    ours = CFA([3, 3], 3, "rbf", 2.0, standardize=False).fit_transform(X)
    assert up_to_sign(ours) == pytest.approx(up_to_sign(theirs), abs=1e-6)


@settings(max_examples=25)
@given(
    st.integers(0, 999), st.integers(2, 6), st.sampled_from([1e-3, 0.05, 1.0]), st.floats(0.5, 3)
)
def test_the_published_dual_agrees_with_cvxpy_and_has_no_gap(seed, classes, C1, h):
    F, y = labelled(50, [4], classes, seed, separation=0.7)
    Y, alpha = 2.0 * np.eye(classes)[y] - 1, np.zeros(50)
    W, primal = solve_dual(F, Y, alpha, C1, h)
    assert pytest.approx(F.T @ (alpha[:, None] * Y), abs=1e-9) == W
    assert alpha.min() >= 0 and alpha.max() <= C1
    assert primal == pytest.approx((W**2).sum() / 2 + C1 * (h - (F @ W * Y).sum(1)).clip(0).sum())
    assert primal == pytest.approx(h * alpha.sum() - (W**2).sum() / 2, rel=2e-6)
    assert primal == pytest.approx(literal.dual(F, Y, C1, h)[1], rel=1e-5)


def test_the_published_form_agrees_with_the_literal_one():
    X, y = labelled(60, [6, 4], separation=0.7)
    shared = {"C1": 0.02, "C2": 0.05, "h": 1.5}
    image, text, history = literal.fit(X[:, :6], X[:, 6:], y, d=2, iterations=4, **shared)
    model = SupCFA([6, 4], 2, loss="published", max_iter=4, **shared).fit(X, y)
    assert model.objective_history_ == pytest.approx(history, rel=1e-4)
    assert model.decision_function(X) == pytest.approx((image + text) / 2, abs=5e-3)


@pytest.mark.parametrize("widths", [[4], [5, 3], [3, 4, 5]])
def test_the_gradient_agrees_with_finite_differences(rng, widths):
    X, y = labelled(30, widths)
    present = rng.random((30, len(widths))) < 0.8
    blocks = Blocks(np.hsplit(X, np.cumsum(widths)[:-1]), present)
    features = Features.fit(blocks, kernel="linear", sigma="scale", standardize=True)
    Ys = [2.0 * np.eye(3)[y[has]] - 1 for has in present.T]
    objective = Objective(features.arrays, Ys, features.scatter(), 0.7, 0.3, 1.2, 2)
    x = rng.normal(size=2 * 3 + 3 + 2 * sum(widths))
    slopes = [(objective(x + e)[0] - objective(x - e)[0]) / 2e-6 for e in 1e-6 * np.eye(len(x))]
    assert objective(x)[1] == pytest.approx(slopes, abs=1e-5, rel=1e-5)


@settings(max_examples=25)
@given(st.integers(0, 999), st.lists(st.integers(2, 7), min_size=1, max_size=4), st.floats(0, 2))
def test_the_default_descends_the_true_objective(seed, widths, C2):
    X, y = labelled(45, widths, seed=seed, separation=1.0)
    model = SupCFA(widths, 2, C1=0.5, C2=C2).fit(X, y)
    points, Y = np.hsplit(model.transform(X), len(widths)), 2 * np.eye(3)[y] - 1
    loss = sum(
        ((1 - Y * (P @ model.coef_.T + model.intercept_)).clip(0) ** 2).sum() for P in points
    )
    apart = sum(((P - Q) ** 2).sum() for P, Q in itertools.combinations(points, 2))
    expected = (model.coef_**2).sum() / 2 + 0.5 * loss + C2 * apart
    assert model.objective_history_[-1] == pytest.approx(expected)
    assert (np.diff(model.objective_history_) <= 0).all()


@pytest.mark.parametrize("form", FORMS)
def test_any_view_classifies_and_projections_stay_orthonormal(form):
    X, y = labelled(300, [6, 5])
    y = np.array(["cat", "dog", "eel"])[y]
    X[:200:5, :6], X[1:200:5, 6:] = np.nan, np.nan
    model = SupCFA([6, 5], **form).fit(X[:200], y[:200])
    for Q in model.components_:
        assert pytest.approx(np.eye(len(Q)), abs=1e-10) == Q @ Q.T
    for lacking in np.s_[:0], np.s_[:6], np.s_[6:]:
        test = X[200:].copy()
        test[:, lacking] = np.nan
        assert model.score(test, y[200:]) > 0.85


@pytest.mark.parametrize("form", FORMS)
def test_rank_deficient_views_give_no_nan(form):
    X, y = labelled(90, [6, 5], separation=1.0)
    X = np.hstack([np.exp(v) / np.exp(v).sum(axis=1, keepdims=True) for v in np.hsplit(X, [6])])
    for d in None, 5:
        model = SupCFA([6, 5], **form | {"n_components": d}).fit(X, y)
        assert np.isfinite(model.decision_function(X)).all()
    assert CFA([6, 5]).fit_transform(X).shape == (90, 2 * 4)


def test_bad_input_names_its_cause():
    X, y = labelled(30, [4, 2])
    with pytest.raises(ValueError, match="2 classes are needed, but there is 1 class"):
        SupCFA([4, 2]).fit(X, 0 * y)
    with pytest.raises(ValueError, match="n_components=3 is too large: view 1 has only 2"):
        CFA([4, 2], 3).fit(X)
    with pytest.raises(ValueError, match="exactly two views, not 3"):
        SupCFA([2, 2, 2], loss="published").fit(X, y)
    with pytest.raises(ValueError, match="Row 0 of X has no view"):
        SupCFA([4, 2]).fit(X, y).predict(np.full((1, 6), np.nan))
    X[::2, :4], X[1::2, 4:] = np.nan, np.nan
    with pytest.raises(ValueError, match="share some training rows"):
        CFA([4, 2]).fit(X)


@pytest.mark.parametrize("form", FORMS)
def test_memory_is_far_below_a_matrix_of_rows_by_rows(form):
    X, y = labelled(12_000, [4, 4])
    tracemalloc.start()
    SupCFA([4, 4], max_iter=2, **form | {"C1": 1e-3}).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 12_000**2 / 5


def test_the_cca_baseline_is_that_of_scikit_learn():
    X, y = labelled(200, [5, 4], classes=5)
    ours = ProjectedSVM([5, 4], 2, whiten=True).fit(X, y).transform(X)[:, :2]
    theirs = CCA(2, tol=1e-14, max_iter=10**5).fit(X[:, :5], X[:, 5:]).transform(X[:, :5])
    assert scipy.linalg.subspace_angles(ours, theirs).max() < 1e-3


def test_mean_average_precision_agrees_with_scikit_learn():
    X, y = labelled(60, [3, 3], separation=1.0)
    similarities = cosine_similarity(X[:, :3], X[:, 3:])
    expected = np.mean([average_precision_score(y == y[i], similarities[i]) for i in range(60)])
    assert mean_average_precision(X[:, :3], y, X[:, 3:], y) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["supcfa", "cfa"])
def test_sharing_kernel_maps_scores_as_the_estimator_does(method):
    X, y = labelled(200, [10, 10], separation=0.5)
    data = Dataset.of({"a": X[:, :10], "b": X[:, 10:]}, y)
    study = Study.of(config_of(f"method={method}", "method.variant=all"), data)
    chosen = [candidate.parameters for candidate in study.candidates]
    parts = [data.rows(rows) for rows in study.splits[0].folds[0]]
    expected = [CrossModal().score(configured(study.estimator, s), *parts) for s in chosen]
    assert study.task.validate(study.estimator, chosen, *parts)[0] == pytest.approx(
        expected, abs=0.01
    )


def test_paired_features_in_a_file_run_the_ten_fold_experiment(run, tmp_path):
    X, y = labelled(150, [4, 3])
    pd.DataFrame(X, columns=list("abcdxyz")).assign(topic=y).to_csv(tmp_path / "p.csv", index=False)
    file = (
        "dataset.path=p.csv",
        "dataset.views={image:[a,b,c,d],text:[x,y,z]}",
        "dataset.label=topic",
    )
    done = run("method=supcfa", "dataset=file", *file, "workers=1", "hydra.run.dir=out")
    assert done.returncode == 0, done.stderr
    rows = pd.read_csv(tmp_path / "out/splits.csv")
    rates = rows.pivot(index="split", columns="query", values="rate")
    assert len(rates) == 10 and rates["both"].mean() > 0.85
    assert rates["both"].to_numpy() == pytest.approx((rates["image"] + rates["text"]) / 2, abs=1e-5)
