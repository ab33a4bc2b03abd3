import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import CCA, PLSSVD
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA, KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import cosine_similarity

import literal_supcfa as literal
from commonspace import CFA, SupCFA, load, save
from commonspace.core.views import Blocks, Views
from commonspace.crossmodal.features import Features, singular_pairs
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.study import Study
from commonspace.experiments.task import configured
from commonspace.solvers.classifier import squared_hinge
from commonspace.solvers.classifier.margin_dual import solve_dual
from commonspace.solvers.classifier.ridge import leave_one_out_ridge
from commonspace.solvers.classifier.softmax import softmax, softmax_regression
from commonspace.solvers.classifier.squared_hinge import Objective
from commonspace.studies.crossmodal.baselines import ProjectedSVM, Separate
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
    views = Views.resolve(widths, sum(widths), None)
    features = Features.fit(blocks, views, kernel="linear", sigma="scale", standardize=True)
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


@pytest.mark.filterwarnings("ignore:SupCFA did not converge")
@pytest.mark.parametrize("form", FORMS)
def test_memory_is_far_below_a_matrix_of_rows_by_rows(form):
    X, y = labelled(12_000, [4, 4])
    tracemalloc.start()
    SupCFA([4, 4], max_iter=2, **form | {"C1": 1e-3}).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 12_000**2 / 5


@pytest.mark.parametrize(
    ("data", "views"),
    [(load_breast_cancer, [10, 10, 10]), (load_digits, None), (load_digits, [32, 32])],
)
def test_the_defaults_converge_to_near_the_end_of_a_long_run(data, views, monkeypatch):
    X, y = data(return_X_y=True)
    default = SupCFA(views).fit(X, y)
    monkeypatch.setattr(squared_hinge, "_WINDOW_TOLERANCE", 0)
    long = SupCFA(views, max_iter=5000).fit(X, y)
    assert default.objective_history_[-1] == pytest.approx(long.objective_history_[-1], rel=0.015)
    assert np.mean(default.predict(X) == long.predict(X)) > 0.99


def test_running_out_of_iterations_warns_but_for_the_published_loss(recwarn):
    X, y = labelled(90, [6, 5], separation=0.5)
    assert SupCFA([6, 5], 2, C2=1e-3, loss="published", max_iter=2).fit(X, y).n_iter_ == 2
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        SupCFA([6, 5], max_iter=3).fit(X, y)


def without(X, columns):
    X = X.copy()
    X[:, columns] = np.nan
    return X


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_agree_with_predict_for_any_views(form, classes):
    X, y = labelled(120, [6, 5], classes, separation=0.5)
    X[::3, :6], X[1::3, 6:] = np.nan, np.nan
    model = SupCFA([6, 5], **form).fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(probabilities.argmax(axis=1), model.predict(X))


@pytest.mark.parametrize("lacking", [np.s_[:0], np.s_[:60], np.s_[60:]])
def test_confidence_matches_the_accuracy_on_new_rows_though_a_view_overfits(lacking, rng):
    X, y = labelled(3300, [5, 5], separation=0.6)
    X = np.hstack([rng.normal(size=(len(X), 55)), X])
    model, test = SupCFA([60, 5]).fit(X[:300], y[:300]), without(X[300:], lacking)
    confidence = model.predict_proba(test).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(test, y[300:]), abs=0.07)


def test_features_that_say_nothing_give_no_confidence(rng):
    X, y = rng.normal(size=(300, 60)), np.arange(300) % 2
    model = SupCFA([30, 30]).fit(X[:100], y[:100])
    assert model.predict_proba(X[100:]).max(axis=1).mean() < 0.65


@pytest.mark.parametrize("shape", [(30, 4), (12, 20)])
def test_left_out_scores_are_those_of_refitting_without_each_row(shape, rng):
    X = rng.normal(size=shape)
    X -= X.mean(axis=0)
    T = X[:, :2] + rng.normal(size=(len(X), 2))
    theirs = RidgeCV((X**2).sum() / len(X) * np.logspace(-3, 3, 13)).fit(X, T)
    weights, scores = leave_one_out_ridge(X, T.T)
    assert weights == pytest.approx(theirs.coef_)
    for i, others in enumerate(~np.eye(len(X), dtype=bool)):
        refitted = Ridge(theirs.alpha_).fit(X[others], T[others])
        assert scores[:, i] == pytest.approx(refitted.predict(X)[i] - T[others].mean(axis=0))


def test_softmax_regression_agrees_with_scikit_learn():
    X, y = labelled(90, [4], separation=0.7)
    W, b = softmax_regression(X.T, np.eye(3)[y].T)
    scaled = X / X.std(axis=0).mean()
    theirs = LogisticRegression(tol=1e-8).fit(scaled, y).predict_proba(scaled)
    assert pytest.approx(theirs, abs=5e-3) == softmax(W @ X.T + b).T


@pytest.mark.parametrize("widths", [[6, 5], [400, 5]])
def test_similarity_is_the_chance_of_one_class_and_ignores_other_rows(widths):
    X, y = labelled(180, widths, separation=6.0)
    model, test = SupCFA(widths).fit(X[:120], y[:120]), X[120:]
    test[:20, :-5], test[20:40, -5:] = np.nan, np.nan
    similarity = model.similarity(test, test)
    assert np.abs(similarity - (y[120:, None] == y[120:])).mean() < 0.06
    assert model.similarity(test[25:30], test[:3]) == pytest.approx(similarity[:3, 25:30].T)


def test_similarity_beats_cosines_across_the_halves_of_digits():
    X, y = load_digits(return_X_y=True)
    model, test, y = SupCFA([32, 32]).fit(X[:1200], y[:1200]), X[1200:], y[1200:]
    upper, lower = np.hsplit(model.transform(test), 2)
    halves = without(test, np.s_[32:]), y, without(test, np.s_[:32]), y
    cosines = mean_average_precision(upper, y, lower, y)
    assert mean_average_precision(*halves, model.similarity) > cosines + 0.1


@pytest.mark.parametrize("kind", ["logistic", "svm"])
@pytest.mark.parametrize("classes", [2, 4])
def test_separate_classifiers_retrieve_nearly_as_the_true_posteriors_do(kind, classes, rng):
    y, centres = np.arange(900) % classes, 2 * np.eye(classes)
    views = [centres[y] + rng.normal(size=(900, classes)) for _ in range(2)]
    data = Dataset.of(dict(zip("ab", views, strict=True)), y)
    parts = data.rows(np.arange(600)), data.rows(np.arange(600, 900))
    ours = CrossModal().assess(Separate([classes] * 2, kind), *parts)[0]["map"]
    a, b = (softmax(centres @ view[600:].T).T for view in views)
    best = np.mean([average_precision_score(y[600:] == y[600 + i], b @ a[i]) for i in range(300)])
    assert ours == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("origin", ["format1", "format2", "new"])
def test_saved_models_give_probabilities_and_similarities(origin, tmp_path):
    stored = Path(__file__).with_name("stored")
    X = np.load(stored / "answers.npz")["X"]
    if origin == "new":
        model = SupCFA([3, X.shape[1] - 3]).fit(X, X[:, 0] > np.median(X[:, 0]))
    else:
        model = load(stored / origin / "supcfa.model")
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert np.array_equal(loaded.classes_[loaded.predict_proba(X).argmax(axis=1)], model.predict(X))
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.similarity(X, X[:3]), model.similarity(X, X[:3]))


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
