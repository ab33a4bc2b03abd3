"""Each view is scaled as suits its kind, in every estimator."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, normalize

from commonspace import CFA, MSSVDD, SSVDD, SVDD, Detector, Monitor, MvDA, SupCFA, load, save
from commonspace import stack_views as stack
from commonspace.core.counts import Counts, looks_like_counts
from commonspace.core.reduction import Reduction
from commonspace.core.scaling import Scaling
from commonspace.discriminant import ridge
from conftest import correlated_views

WORDS = 400
ONE_CLASS = [
    MSSVDD([WORDS, WORDS]),
    MSSVDD([WORDS, WORDS], variant="npt"),
    SSVDD(),
    SVDD(),
    SVDD(kernel="rbf"),
    Detector([WORDS, WORDS], false_alarm_rate=0.1),
]
OTHERS = [CFA([WORDS, WORDS], 3), SupCFA([WORDS, WORDS]), MvDA([WORDS, WORDS])]


def words(rng, topics, n_words=WORDS):
    """Sparse word counts of texts whose lengths vary widely. Each topic favours its own words."""
    chances = np.tile(1 / np.arange(5, n_words + 5), (topics.max() + 1, 1))
    for topic, row in enumerate(chances):
        row[np.random.default_rng(topic).random(n_words) < 0.1] *= 10
    lengths = 10 + rng.lognormal(3.5, 0.7, len(topics)).astype(int)
    rows = np.repeat(np.arange(len(topics)), lengths)
    columns = np.empty(len(rows), int)
    for topic, row in enumerate(chances):
        is_topic = topics[rows] == topic
        columns[is_topic] = rng.choice(n_words, is_topic.sum(), p=row / row.sum())
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(topics), n_words))


def texts(rng, topics):
    return np.hstack([words(rng, np.asarray(topics)).toarray() for _ in range(2)])


def fitted(model, X, y):
    return clone(model).fit(X, y if is_classifier(model) else None)


@pytest.mark.parametrize("model", ONE_CLASS, ids=str)
def test_one_class_models_know_a_topic_and_reject_rows_of_a_far_size(model, rng):
    model, topics = clone(model).fit(texts(rng, [0] * 120)), np.arange(600) % 2
    assert set(model.view_kinds_.values()) == {"counts"}
    X = texts(rng, topics)
    assert roc_auc_score(topics == 0, model.score_samples(X)) > 0.95
    assert 0.02 < np.mean(model.predict(X[topics == 0]) < 0) < 0.25
    normal = X[topics == 0][:20]
    one_huge = normal + 1e4 * (np.arange(2 * WORDS) == 0)
    for far in 1000 * normal, normal / 1e4, 0 * normal, one_huge:
        assert (model.predict(far) == -1).all()


@pytest.mark.parametrize("model", OTHERS[1:], ids=str)
def test_classifiers_tell_topics_apart_from_any_view_and_at_any_length(model, rng):
    y = np.arange(300) % 3
    model, X = fitted(model, texts(rng, y[:90]), y[:90]), texts(rng, y)
    assert model.score(X, y) > 0.97
    np.testing.assert_array_equal(model.predict(50 * X), model.predict(X))
    X[:, :WORDS] = np.nan
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("model", ONE_CLASS + OTHERS, ids=str)
def test_sparse_dense_and_saved_models_agree(model, rng, tmp_path):
    y = np.arange(60) % 2
    X, new = texts(rng, y), texts(rng, y[:9])
    before = X.copy()
    from_dense, from_sparse = fitted(model, X, y), fitted(model, sparse.csc_matrix(X), y)
    save(from_dense, tmp_path / "model")
    method = "score_samples" if hasattr(model, "score_samples") else "transform"
    expected = getattr(from_dense, method)(new)
    np.testing.assert_allclose(getattr(from_sparse, method)(sparse.coo_array(new)), expected)
    np.testing.assert_array_equal(getattr(load(tmp_path / "model"), method)(new), expected)
    np.testing.assert_array_equal(X, before)


@given(st.integers(0, 10**6))
@settings(max_examples=20)
def test_counts_are_scaled_as_the_roots_of_their_tf_idf_shares(seed):
    rows = words(np.random.default_rng(seed), np.zeros(40, int))
    theirs = TfidfTransformer(norm="l1").fit_transform(rows).sqrt().toarray()
    counts = Counts.fit(rows)
    np.testing.assert_allclose(counts(rows), theirs, atol=1e-12)
    np.testing.assert_allclose(counts.inverse(theirs, rows.toarray()), rows.toarray(), atol=1e-9)


def test_only_wide_views_that_are_mostly_zeros_are_counts(rng):
    counts, flags = texts(rng, [0] * 80), (rng.random((80, 100)) < 0.03).astype(float)
    with_code = counts.copy()
    with_code[3, 7] = -9999
    for rows in counts, normalize(counts), counts > 0, with_code, counts[:1], flags:
        assert looks_like_counts(rows * 1.0)
    mostly_off = rng.normal(50, 1, (80, 8)) * (rng.random((80, 8)) < 0.2)
    beside_flags = np.hstack([flags, rng.normal(300, 5, (80, 3))])
    for rows in mostly_off, beside_flags, rng.poisson(3, (80, 100)), np.zeros((80, 100)):
        assert not looks_like_counts(rows * 1.0)


@pytest.mark.parametrize("kind", [MSSVDD, CFA, SupCFA, MvDA, Detector])
def test_the_parameter_overrides_the_kind_of_any_view(kind, rng):
    X = np.hstack([texts(rng, [0] * 40), rng.normal(size=(40, 3))])
    views = {"title": range(WORDS), "body": range(WORDS, 2 * WORDS), "size": slice(-3, None)}
    y = np.arange(40) % 2
    chosen = fitted(kind(views), X, y).view_kinds_
    assert chosen == {"title": "counts", "body": "counts", "size": "readings"}
    assert fitted(kind(views, standardize=chosen), X, y).view_kinds_ == chosen
    overridden = fitted(kind(views, standardize={"title": True, 2: False}), X, y).view_kinds_
    assert overridden == {"title": "standardized", "body": "counts", "size": "unscaled"}
    with pytest.raises(ValueError, match="no view 'tilte'"):
        fitted(kind(views, standardize={"tilte": True}), X, y)
    with pytest.raises(ValueError, match="'words' for view 'body'"):
        fitted(kind(views, standardize={"body": "words"}), X, y)


def test_a_monitor_takes_every_column_as_a_sensor(rng):
    X = rng.normal(size=(300, 2))
    assert Monitor().fit(X).view_kinds_ == {0: "readings"}
    with pytest.raises(ValueError, match="standardize"):
        Monitor(standardize="counts").fit(X)


@pytest.mark.parametrize("model", [MSSVDD([3, 3]), MSSVDD([3, 3], variant="npt"), SSVDD(), SVDD()])
@pytest.mark.parametrize("wild", [[-9999], [-9999] * 60, [1e6, -3e5, 777, 4e4, 9e9]], ids=len)
def test_wild_training_values_blind_no_column(model, wild, rng):
    X, new = np.vsplit(rng.normal(20, 1, (700, 6)), [300])
    X[: len(wild), 1] = wild
    model = clone(model).fit(X)
    assert 0.04 < np.mean(model.predict(new) < 0) < 0.2
    assert (model.predict(new + 12 * np.eye(6)[1]) == -1).all()
    assert (model.predict(X[: len(wild)]) == -1).all()


@pytest.mark.parametrize("model", [SupCFA([2, 2]), MvDA([2, 2])])
def test_a_wild_value_hides_no_column_from_a_classifier(model, rng):
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 4)) + 6 * y[:, None] * [1, 0, 0, 0]
    clean = clone(model).fit(X[:200], y[:200]).score(X[200:], y[200:])
    X[5, 0] = -9999
    assert clone(model).fit(X[:200], y[:200]).score(X[200:], y[200:]) > clean - 0.02 > 0.75


def test_heavy_tails_are_not_wild_and_keep_the_rejected_share(rng):
    X = rng.lognormal(size=(2000, 30))
    assert np.sum(Scaling.fit("readings", X).prepared(X, keep_outliers=False) != X) < 5
    shares = []
    for _ in range(10):
        X = rng.standard_t(2, (340, 200))
        shares.append(np.mean(MSSVDD([100, 100]).fit(X[:40]).predict(X[40:]) < 0))
    assert 0.05 < np.mean(shares) < 0.16


@pytest.mark.parametrize("n_views", [2, 10, 60])
def test_pooling_rejects_a_fault_in_one_view_of_many(n_views, rng):
    X, new = np.vsplit(rng.normal(size=(1400, 3 * n_views)), [400])
    model = MSSVDD([3] * n_views).fit(X)
    assert 0.05 < np.mean(model.predict(new) < 0) < 0.16
    new[:, 4] += 12
    assert (model.predict(new) == -1).all()
    assert (model.view_scores(new).argmin(axis=1) == 1).all()


def test_pooling_sees_a_small_shift_in_all_views_better_than_the_worst_view_does(rng):
    X, normal = np.vsplit(rng.normal(size=(1400, 36)), [400])
    new, is_normal = np.vstack([normal, 1.3 * normal[::-1]]), np.arange(2000) < 1000
    pooled, worst = (MSSVDD([3] * 12, decision=rule).fit(X) for rule in ("pooled", "and"))
    auc = [roc_auc_score(is_normal, model.score_samples(new)) for model in (pooled, worst)]
    assert auc[0] > auc[1] + 0.03
    np.testing.assert_array_equal(pooled.view_scores(new), worst.view_scores(new))


@pytest.mark.parametrize("variant", ["linear", "kernel", "npt"])
def test_a_view_that_never_varies_rejects_any_change(variant, rng):
    X = np.hstack([rng.normal(size=(100, 3)), np.ones((100, 2))])
    model = MSSVDD([3, 2], variant=variant).fit(X)
    assert np.mean(model.predict(X) == 1) > 0.85
    assert (model.predict(X + np.eye(5)[4]) == -1).all()


def test_the_reduction_keeps_lengths_and_nearly_all_of_the_angles(rng):
    rows = sparse.csr_array(normalize(words(rng, np.arange(900) % 3, 6000).sqrt()))
    features, new = Reduction.fit(rows[:600])(rows[600:]), rows[600:].toarray()
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), 1)
    assert np.abs(cdist(features, features) - cdist(new, new)).mean() < 0.03


def test_large_sparse_views_are_never_made_dense(rng):
    y = np.arange(3000) % 2
    X, views = stack([words(rng, y, 50_000) for _ in range(2)])
    assert sparse.issparse(X) and X.shape[0] * X.shape[1] > 250_000_000
    train, test = X[:1200], X[1200:]
    assert SupCFA(views).fit(train, y[:1200]).score(test, y[1200:]) > 0.97
    model = MSSVDD(views).fit(train[::2])
    assert roc_auc_score(y[1200:] == 0, model.score_samples(test)) > 0.9
    assert 0.04 < np.mean(model.predict(test[::2]) < 0) < 0.2


@given(st.integers(0, 10**6), st.sampled_from([5, 80]))
@settings(max_examples=20)
def test_the_ridge_is_that_of_scikit_learns_leave_one_out(seed, width):
    rng = np.random.default_rng(seed)
    y = np.arange(45) % 3
    X = correlated_views(rng, 45, [width]) + rng.normal(size=(3, width))[y]
    theirs = RidgeCV(45 * ridge._RIDGES).fit(StandardScaler().fit_transform(X), np.eye(3)[y])
    assert MvDA().fit(X, y).ridge_ == [pytest.approx(theirs.alpha_ / 45)]


def test_updates_keep_kinds_and_ridges_and_equal_a_batch_fit_with_those(rng):
    y = np.arange(150) % 3
    X = np.hstack([texts(rng, y), correlated_views(rng, 150, [4])])
    model = MvDA([WORDS, WORDS]).fit(X[:60, :-4], y[:60])
    first = model.ridge_
    model.partial_fit(X[60:, :-4], y[60:]).add_views(X[:, -4:], y)
    model.remove_samples(X[:10], y[:10]).remove_views(0)
    assert model.ridge_[0] == first[1] and model.view_kinds_ == {0: "counts", 1: "readings"}
    batch = MvDA([WORDS, 4], ridge=model.ridge_, standardize=model.view_kinds_)
    batch.fit(X[10:, WORDS:], y[10:])
    np.testing.assert_allclose(
        model.transform(X[:, WORDS:]), batch.transform(X[:, WORDS:]), atol=1e-8
    )
    with pytest.raises(ValueError, match="one for each of the 2 views"):
        MvDA([WORDS, 4], ridge=[1, 2, 3]).fit(X[:, WORDS:], y)


def test_a_detector_expects_counts_in_their_own_units(rng):
    X = texts(rng, [0] * 160)
    detector = Detector([WORDS, WORDS]).fit(X[:100]).partial_fit(X[100:140])
    X[140, :50] = np.nan
    expected = detector.expected(X[140:])
    assert np.isfinite(expected).all() and expected.min() >= 0
    assert np.corrcoef(expected[1:].sum(axis=1), X[141:].sum(axis=1))[0, 1] > 0.8
